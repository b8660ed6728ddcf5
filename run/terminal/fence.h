// Finds the point in a terminal's input after which nothing was typed ahead, and nothing answers a query that
// was sent earlier. No I/O.
//
// The command can make the terminal give any one reply, so one query proves nothing. A fence is 64 queries,
// each chosen at random from two that every terminal since the VT100 answers. Their order cannot be guessed.
#pragma once

#include "base/clock.h"

typedef struct {
    uint64_t expected, seen; // a bit for each reply
    enum { FENCE_TEXT, FENCE_ESCAPE, FENCE_REPLY } within;
    milliseconds raised, heard;
} fence;

// Appends the queries. Nothing of the command's may be written after them.
void fence_raise(fence *self, milliseconds now, buffer *out);
// Removes input up to the last reply, and tells whether that has come.
bool fence_pass(fence *self, slice *input, milliseconds now);
// How much longer to wait for it, or 0.
milliseconds fence_patience(const fence *self, milliseconds now);
