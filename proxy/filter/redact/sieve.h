// Clears a stream, however it is split: the redactor replaces the vault's values, and then, for a request, a
// lookout applies the guard. No byte is given out before all that could make it part of a match has been
// seen, unless the stream pauses at the end of a frame.
#pragma once

#include "proxy/filter/guard/lookout.h"
#include "proxy/wire/framing.h"
#include "vault/match/redactor.h"

// Start from sieve_for.
typedef struct {
    redactor values;
    lookout *lookout; // NULL if there is no guard to apply
    framing frames;   // may be set before the first byte
    buffer window;    // what the guard has yet to search, or must search again, as it came
    size_t given;     // how much of the start of the window has left already
    buffer owed;      // edits to the start of the window that are not yet made
    buffer edited;    // the last output, if it was edited
    bool was_edited;
} sieve;

// `watching` is NULL for a response. Both must outlive the sieve.
sieve sieve_for(const credentials *secrets, lookout *watching);
// A new one with the same task.
sieve sieve_like(const sieve *other);
// As redactor_next and redactor_finish. After sieve_finish another stream may begin.
MUST_USE status sieve_next(sieve *self, slice *in, slice *out);
MUST_USE status sieve_finish(sieve *self, slice *out);
// Call when no more has come for now. At the end of a frame it gives all that is held, and elsewhere all but
// the last characters that a match could start with. Which those are never depends on a secret's bytes.
MUST_USE status sieve_pause(sieve *self, slice *out);
size_t sieve_held(const sieve *self);
bool sieve_has_matched(const sieve *self);
// As redactor_shrink.
void sieve_shrink(sieve *self);
// Leaves it as new.
void sieve_free(sieve *self);
