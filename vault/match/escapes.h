// Reads text through its percent and JSON escapes.
#pragma once

#include "base/buffer.h"

// A set.
enum { ESCAPES_PERCENT = 1, ESCAPES_JSON = 2, ESCAPES_BOTH = 3 };
typedef unsigned escape_kinds;

// One escape, or one byte that is not part of any.
typedef struct {
    size_t width; // in the text
    size_t length;
    char bytes[4];
} escape;

// The first of `text`, which is not empty.
escape escape_read(slice text, escape_kinds kinds);
// Whether JSON has a short escape for this character, such as \n, that it cannot do without.
bool escapes_has_short(char c);
// The next escape from `at` on that is not one of those, and that stands for a `wanted` character: %41,
// \u0041 or \/. It may itself be escaped. Gives the text's length if there is none.
size_t escapes_find_numeric(slice text, size_t at, const bool wanted[256]);
// Appends what `text` stands for, which is never longer.
void escapes_decode(slice text, escape_kinds kinds, buffer *out);

// Decoding can misread a value: in "%ab7X", a stray "%" takes the "ab" of "ab7X", and so can a "%" or a "\"
// of the value's own. This is the longest part of `value`, from the offset `from` on, that is read correctly
// however the value is spelled and whatever stands beside it. It may be empty.
slice escapes_core(slice value, size_t from);
// How many bytes at the start of `text` spell `value`, which is not empty, under any mix of escapes. 0 if
// they do not.
size_t escapes_match(slice text, slice value);
