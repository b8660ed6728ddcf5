// Reads text through its percent and JSON escapes.
#pragma once

#include "base/buffer.h"

typedef enum { ESCAPES_PERCENT = 1, ESCAPES_JSON = 2, ESCAPES_BOTH = 3 } escape_kinds;

// One escape, or one byte that is not part of any.
typedef struct {
    size_t width; // in the text
    size_t length;
    char bytes[4];
} escape;

// The first of `text`, which is not empty.
escape escape_read(slice text, escape_kinds kinds);
// Appends what `text` stands for, which is never longer.
void escapes_decode(slice text, escape_kinds kinds, buffer *out);
