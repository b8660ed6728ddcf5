// Shows a person how two texts differ. The reader only pairs their lines: the lines that are shown come from
// the texts themselves, so a reader that was taken over cannot hide one.
#pragma once

#include "reader/reader.h"

// Appends the changed lines with a few around them, as `diff -u` marks them, escaped for a terminal.
// `by` may be NULL, as for reader_ask.
MUST_USE status difference_describe(reader *by, slice before, slice after, buffer *out);
// The part of that which checks and follows the reader's `marks`.
MUST_USE status difference_follow(slice marks, slice before, slice after, buffer *out);

// Removes and returns a line, with its line end.
static inline slice difference_take_line(slice *text) {
    size_t end = slice_find_byte(*text, '\n');
    return slice_take(text, end == SLICE_NOWHERE ? end : end + 1);
}
