// Passes a compressed stream unchanged, and fails before giving any byte that encodes part of a match.
#pragma once

#include "proxy/filter/redact/coding.h"
#include "proxy/filter/redact/sieve.h"

typedef struct screen screen;

// `watcher` is new. `ratio_max` is as for a decoder.
MUST_USE status screen_new(sieve watcher, coding kind, size_t ratio_max, screen **out);
// Takes some of `*in` and gives what is now safe, valid until the next call. Call it until `*in` is empty.
MUST_USE status screen_next(screen *self, slice *in, slice *out);
// As sieve_pause.
MUST_USE status screen_pause(screen *self, slice *out);
size_t screen_held(const screen *self);
// At the true end of the stream, gives the rest.
MUST_USE status screen_finish(screen *self, slice *out);
// As decoder_window, with any unusual amount of input that waits to be cleared.
size_t screen_window(const screen *self);
// Takes NULL.
void screen_free(screen *self);
