// What the JSON objects in a vault have in common.
#pragma once

#include "vault/secret/secret.h"

// Refuses all but an object whose members are among `known`, a list with commas. Any other may be a
// restriction from a later version, which must be neither ignored nor lost.
MUST_USE status members_check(const json_t *object, const char *known);
// The failure for an object that lacks a member, or has one of the wrong type.
MUST_USE status members_malformed(const char *what);

// A value need not be text, so it is kept as base64. NULL if out of memory.
json_t *member_from_value(const secret_value *value);
MUST_USE status member_to_value(const json_t *member, secret_value **out);
// A copy for free(), or NULL for NULL.
MUST_USE status member_copy_text(const char *text, char **out);
