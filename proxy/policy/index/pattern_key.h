// Writes a `re:` target as a field for a wildcard tree: the literal text that every match must hold, with
// wildcards for the rest.
#pragma once

#include "base/names/target.h"

// A pattern that meets its match limit counts as a match to restrict, whatever text it requires. A key allows
// for that only on names of up to this length.
enum { PATTERN_KEY_NAME_MAX = 64 };

// The field matches each name that target_has_host does. `text` is a pattern that compiles, without "re:" or
// a port.
void pattern_key_put(slice text, match_purpose purpose, buffer *out);
