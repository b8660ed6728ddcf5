// Reads UTF-8 strictly: no overlong form, no surrogate.
#pragma once

#include "base/slice.h"

enum { UTF8_INVALID = -1 };

// Removes one character from `text`, which is not empty. A byte that starts none is removed as UTF8_INVALID.
int32_t utf8_take(slice *text);
bool utf8_is_valid(slice text);
// Whether showing it is safe: not invalid, a control, an invisible character or a change of direction.
bool utf8_is_printable(int32_t character);
