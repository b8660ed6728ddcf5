// Decodes one run of base64 as it streams, in either alphabet, through line ends and a JSON string's or a
// form's escapes.
#pragma once

#include "base/buffer.h"

// {0} is at the start of a run.
typedef struct {
    uint32_t bits;
    unsigned bit_count;
} base64_reader;

// Takes digits from `*text` and appends their bytes. True if the run has ended. If not, all that is left is
// the start of an escape, which must be offered again with what follows.
bool base64_reader_take(base64_reader *self, slice *text, buffer *out);
