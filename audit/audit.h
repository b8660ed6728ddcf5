// Writes one keeper's audit log: JSON lines, each chained to the last by a keyed hash.
#pragma once

#include "base/os/home.h"
#include "proxy/channel/traffic.h"
#include "vault/secret/secret.h"

typedef struct audit audit;

// Makes this session's first file. `session` is letters and digits. Copies the key.
MUST_USE status audit_open(const home *where, const char *session, const secret_value *key, audit **out);
// From now on, each record also goes to these.
void audit_mirror(audit *self, bool to_syslog, bool to_stdout);
// Each of these queues a record for the next flush.
void audit_traffic(audit *self, const traffic *record);
// `event` is a fixed word, such as "start". Takes the reference to `fields`, an object of further members.
void audit_event(audit *self, const char *event, json_t *fields);
// Writes what is queued. After a failure, call it again later: what could not be written is kept, up to a
// cap. If the file has been removed, it starts another and records the loss.
MUST_USE status audit_flush(audit *self);
// Flushes, and waits until all that was written is on the disk.
MUST_USE status audit_sync(audit *self);
// Flushes if it can, and leaves the message of an earlier failure as it is.
void audit_flush_last(audit *self);
// Seals what commands have recorded without the key. audit_open and audit_sync do so too.
void audit_seal_commands(audit *self);
// Drops what is still queued. Takes NULL.
void audit_close(audit *self);
