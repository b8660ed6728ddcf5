// The part of the audit log that commands write: one file, which they append to in turn.
//
// A command that changes rules or held files has no key, and must not ask for one. It leaves each record's
// link blank. Whoever next comes with the key fills the blanks in place, and adds a `sealed` record that says
// when.
#pragma once

#include "vault/secret/secret.h"

// Appends a record for each object in the array `records`. `key` may be NULL.
MUST_USE status audit_commands_add(const char *path, const secret_value *key, const char *event,
                                   const json_t *records);
// Only fills the blanks. STATUS_WAITING if a command is writing.
MUST_USE status audit_commands_seal(const char *path, const secret_value *key);
