// JSON that every reader takes the same way. Readers differ on repeated keys, on letter case and escapes in
// keys, and on what follows the value.
#pragma once

#include "base/json.h"

enum { STRICT_JSON_DEPTH_MAX = 64, STRICT_JSON_VALUES_MAX = 100000 };

// Whether some reader could take a text that starts like this for JSON.
bool strict_json_may_begin(slice start);
// A failure's message is a clause that never quotes the text.
MUST_USE status strict_json_parse(slice text, json_t **out);
// Removes the next character of a key, as a reader that ignores letter case, hyphens and underscores would
// take it. 0 at the end.
int32_t strict_json_take_folded(slice *key);
// Whether such a reader would take one key for the other.
bool strict_json_keys_are_alike(slice a, slice b);
// Whether the value is an object with this key, or one like it.
bool strict_json_mentions(const json_t *value, const char *key);
// *out is NULL if there is no such member. Fails if another key is like it.
MUST_USE status strict_json_member(const json_t *object, slice key, const json_t **out);
// Whether it is an object whose keys are all in the list, which has commas between.
bool strict_json_has_only(const json_t *value, const char *keys);
