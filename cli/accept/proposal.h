// A project's .stile.conf, beside the copy of it that the owner has accepted. Only that copy ever counts. It
// lies among stile's own files, where no confined command can reach it.
#pragma once

#include "base/os/home.h"
#include "reader/repository_rules.h"

#define PROPOSAL_NAME ".stile.conf"

// Start with {.home = ...}.
typedef struct {
    const home *home;
    file_path path;
    bool is_there, has_copy;
    buffer saved;
    repository_rules rules; // once it is parsed
    buffer copy;
    slice accepted; // the text within that
} proposal;

// Reads both files, and parses neither.
MUST_USE status proposal_open(proposal *self);
MUST_USE status proposal_parse(proposal *self);
// Before it is parsed, this may be false only for the way that the file was saved.
bool proposal_is_accepted(const proposal *self);
// Makes the parsed text the copy, or removes the copy if there is no file. Rules that would not load, or with
// which a run would not start, are not stored.
MUST_USE status proposal_accept(const proposal *self);
// STATUS_NOT_FOUND if there is no copy.
MUST_USE status proposal_forget(const home *where);
// Appends to the project's file each of `lines` that it lacks. It accepts nothing.
MUST_USE status proposal_extend(const home *where, slice lines, bool *has_grown);
void proposal_free(proposal *self);

// These take parsed or accepted texts, and pass over comments.
bool proposal_text_has(slice text, slice line);
// Appends each line of `text` that says something, and that `other` lacks.
MUST_USE status proposal_text_subtract(slice text, slice other, buffer *out);
