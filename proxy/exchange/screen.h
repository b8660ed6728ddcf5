// Passes a compressed stream unchanged, and fails before giving any byte that encodes part of a needle.
#pragma once

#include "proxy/exchange/coding.h"
#include "vault/redactor.h"

typedef struct screen screen;

// `needles` must outlive it.
MUST_USE status screen_new(const needle_set *needles, coding kind, screen **out);
// Takes some of `*in` and gives what is now safe, valid until the next call. Call it until `*in` is empty.
MUST_USE status screen_next(screen *self, slice *in, slice *out);
// At the true end of the stream, gives the rest.
MUST_USE status screen_finish(screen *self, slice *out);
// Takes NULL.
void screen_free(screen *self);
