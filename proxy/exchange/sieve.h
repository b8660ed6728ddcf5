// Clears a stream, however it is split: the redactor replaces the vault's values, and then, for a request, a
// lookout applies the guard. No byte is given out before all that could make it part of a match has been
// seen.
#pragma once

#include "proxy/exchange/lookout.h"
#include "vault/redactor.h"

// Start from sieve_for.
typedef struct {
    redactor values;
    lookout *lookout; // NULL if there is no guard to apply
    buffer window;
    buffer owed; // edits to the start of the window that are not yet made
    bool was_edited;
} sieve;

// `watching` is NULL for a response. Both must outlive the sieve.
sieve sieve_for(const credentials *secrets, lookout *watching);
// A new one with the same task.
sieve sieve_like(const sieve *other);
// As redactor_next and redactor_finish. After sieve_finish another stream may begin.
MUST_USE status sieve_next(sieve *self, slice *in, slice *out);
MUST_USE status sieve_finish(sieve *self, slice *out);
size_t sieve_held(const sieve *self);
bool sieve_has_matched(const sieve *self);
// Leaves it as new.
void sieve_free(sieve *self);
