// One version of a file, as far as it is shown to the owner.
#pragma once

#include "base/os/tree_path.h"
#include "reader/reader.h"

enum { SAMPLE_SIZE_MAX = 1 << 20 }; // of a larger file, only the size is shown

// {0} has not been taken.
typedef struct {
    buffer title; // its kind and size
    buffer bytes;
    bool is_text;
} sample;

// What is neither a file nor a link is "nothing".
MUST_USE status sample_take(const tree_path *file, sample *out);
// Appends how they differ, escaped for a terminal. `by` may be NULL, as for reader_ask.
MUST_USE status sample_describe(reader *by, const sample *before, const sample *after, buffer *out);
void sample_free(sample *self);
