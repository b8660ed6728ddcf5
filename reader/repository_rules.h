// A project's .stile.conf, which an agent or a stranger may have written: its text, once each line is known
// to be one that it may hold, and what the owner should notice about those lines.
#pragma once

#include "base/os/text_file.h"
#include "proxy/policy/rule.h"

enum { REPOSITORY_RULES_MAX = 32 << 10 }; // as saved. Nobody would read more before saying yes.

// From the one that opens the least to the one that opens the most. A note's subject is a name, a path or a
// target.
typedef enum {
    NOTE_SENDING, // more than reading is allowed on a host, or on *.host
    NOTE_QUIET,
    NOTE_MASK,
    NOTE_HOST, // that may be reached, with or without its subdomains
    NOTE_WIDE,
    NOTE_HOSTED,
    NOTE_FOREIGN,
    NOTE_UNREAD,
    NOTE_PRESET,
    NOTE_PRIVATE,
    NOTE_POSTGRES,
    NOTE_SSH,
    NOTE_READ,
    NOTE_WRITE,
    NOTE_KINDS,
} note_kind;

typedef struct {
    note_kind kind;
    slice line; // within the text
    unsigned number;
    slice subject;
} rules_note;

// {0} is an empty file.
typedef struct {
    buffer records; // all else points into them
    text_style style;
    slice text; // decoded, with plain spaces, and with a line end after each line
    rules_note *notes;
    size_t note_count;
} repository_rules;

// STATUS_INVALID, as "PATH:LINE: cause", for a mistake in the file.
MUST_USE status repository_rules_read(const char *path, slice saved, repository_rules *out);
// The part of that which checks `records`, and fills in the rest.
MUST_USE status repository_rules_unpack(repository_rules *self);
void repository_rules_free(repository_rules *self);

// Whether the rule calls for a note of this kind, with its target as the subject.
bool repository_rule_opens(const rule *found, note_kind kind);
