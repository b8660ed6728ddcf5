// The audit log's format, for its writer and its readers. docs/reference/formats.md describes it.
#pragma once

#include "base/os/file.h"
#include "proxy/channel/traffic.h"
#include "vault/secret/secret.h"

enum { AUDIT_VERSION = 1, AUDIT_LINK_SIZE = 16, AUDIT_LINE_MAX = 256 << 10 };
// A file ends with the record that brings it to this size.
enum { AUDIT_PART_SIZE = 16 << 20 };
// A running proxy renews its file's time this often, for those on other machines who cannot see its lock.
#define AUDIT_RENEWAL MINUTES(5)

// The session that holds the records of commands, such as `stile allow`.
#define AUDIT_COMMANDS "commands"

MUST_USE status audit_path(const char *folder, const char *session, uint64_t part, file_path *out);
// The reverse, for a name in that folder. False if it is some other file's.
MUST_USE bool audit_read_file_name(slice name, slice *session, uint64_t *part);

// Opens a record, with the members that all have.
void audit_put_head(uint64_t sequence, milliseconds time, const char *session, const char *event,
                    buffer *out);
// Appends the members of an object, each after a comma, or none if they are too long for a record.
void audit_put_fields(const json_t *fields, buffer *out);
// Appends the members of a traffic record, each after a comma. jansson would cost more than the request did.
void audit_put_traffic(const traffic *record, buffer *out);
const char *audit_traffic_event(const traffic *record);

// Closes a record with a blank in place of its link, for someone who has the key to fill.
void audit_put_blank_link(buffer *out);
// Each of these takes a line without its line end.
// Only a change of rules, or what is done with held changes, may be written without the key.
bool audit_awaits_seal(slice line);
// The part that the link covers.
slice audit_text(slice line);
// 0 if it has none.
uint64_t audit_sequence(slice line);

// Links each record to the one before it: HMAC-SHA-256 of that one's link and of this one's text, cut short.
typedef struct audit_chain audit_chain;

MUST_USE status audit_chain_new(const secret_value *key, audit_chain **out);
// Closes the record that starts at `start` in `out`, with its link and its line end.
MUST_USE status audit_chain_seal(audit_chain *self, buffer *out, size_t start);
// Whether `line`, without its line end, is the record that comes next. If not, the chain stays where it was.
MUST_USE bool audit_chain_check(audit_chain *self, slice line);
// Goes on from `line`, taking its link on trust. False if it has none.
MUST_USE bool audit_chain_resume(audit_chain *self, slice line);
void audit_chain_free(audit_chain *self);
DEFINE_OWNED(audit_chain, audit_chain_free)
