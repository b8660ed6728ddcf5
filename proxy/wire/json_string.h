// Finds where a string of JSON ends. What its escapes stand for is not checked.
#pragma once

#include "base/slice.h"

// `text` starts within a string, and not within an escape. Gives the offset of the closing quote, or the
// text's length if there is none.
size_t json_string_find_end(slice text);
// Whether such a text ends with a backslash that escapes whatever comes next.
bool json_string_ends_in_escape(slice text);
