// Replaces needles in a stream, however it is split, with text of the same length.
//
// What it holds back is the trailing run of characters that a needle may have, up to the longest spelling.
// That depends on the shape of the bytes and never on whether they match, so a stall tells nothing. Text that
// ends in a line end is never held.
#pragma once

#include "vault/match/scan.h"

// Start with {.needles = set}, which must outlive it. It allocates nothing until it holds or replaces.
typedef struct {
    const needle_set *needles;
    bool has_matched;       // set before any byte of the match is given out
    scan_visitor *observer; // if set, is shown each match
    void *context;
    // The held bytes as they came, in which a longer needle may yet be found, and as they will leave.
    buffer original, redacted;
    buffer scratch;
} redactor;

// Takes some of `*in` and gives what is now safe, which points into `*in` or into the redactor and is valid
// until the next call. Call it until `*in` is empty.
MUST_USE status redactor_next(redactor *self, slice *in, slice *out);
// Gives the held tail. Call at the true end of the stream, never after an abort.
slice redactor_finish(redactor *self);
size_t redactor_held(const redactor *self);
// Gives back spare memory, and ends the life of the last output.
void redactor_shrink(redactor *self);
void redactor_free(redactor *self);
