// jansson, in stile's terms.
#pragma once

#include "base/clock.h"

#include <jansson.h>

DEFINE_OWNED(json_t, json_decref)

// Makes jansson wipe what it frees. Call before any other use of it.
void json_wipe_on_free(void);
// A string from any bytes: what is not UTF-8 becomes U+FFFD. NULL if out of memory.
json_t *json_from_slice(slice text);
// The same from C text, or null for NULL.
json_t *json_from_text(const char *text);
// RFC 3339 to the second, or null for 0. NULL if out of memory.
json_t *json_from_time(milliseconds time);
// Empty unless `value` is a string.
slice json_view(const json_t *value);
// Empty, or 0, unless the object has such a member.
slice json_member_text(const json_t *object, const char *name);
long long json_member_number(const json_t *object, const char *name);
// Members whose name is a slice, which jansson takes only from 2.14. No member's name holds a NUL.
json_t *json_member_get(const json_t *object, slice name);
void json_member_remove(json_t *object, slice name);
// Takes the reference to `value`. False if that is NULL, if `name` is not UTF-8, or out of memory.
bool json_member_set(json_t *object, slice name, json_t *value);
// The same for a name in any encoding, in an object that is never written out.
bool json_member_set_raw(json_t *object, slice name, json_t *value);
// Refuses duplicate keys. The message of a failure gives a position and never quotes the input.
MUST_USE status json_parse(slice text, json_t **out);
// Appends one line of ASCII, without its line end. NULL, as left by a failed json_pack, is out of memory.
MUST_USE status json_write(const json_t *value, buffer *out);
