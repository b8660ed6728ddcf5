// Clears a stream, however it is split: the redactor replaces the vault's values, and then, for a request, a
// guard scanner applies the guard. No byte is given out before all that could make it part of a match has
// been seen, unless the stream pauses at the end of a frame.
#pragma once

#include "proxy/filter/redact/archive_scanner.h"
#include "proxy/wire/framing.h"
#include "vault/match/redactor.h"

// Start from stream_redactor_for.
typedef struct {
    redactor values;
    guard_scanner *scanner; // NULL if there is no guard to apply
    framing frames;         // may be set before the first byte
    buffer window;          // what the guard has yet to search, or must search again, as it came
    size_t given;           // how much of the start of the window has left already
    buffer owed;            // edits to the start of the window that are not yet made
    buffer edited;          // the last output, if it was edited
    bool was_edited;
    size_t archive_ratio; // may be lowered before the first byte. With 0, archives are not read.
    archive_scanner *archives;
} stream_redactor;

// `watching` is NULL for a response. Both must outlive the stream redactor.
stream_redactor stream_redactor_for(const credentials *secrets, guard_scanner *watching);
// A new stream redactor that searches for the same things as `other`, but reads no archives.
stream_redactor stream_redactor_like(const stream_redactor *other);
// As redactor_next and redactor_finish. After stream_redactor_finish another stream may begin.
MUST_USE status stream_redactor_next(stream_redactor *self, slice *in, slice *out);
MUST_USE status stream_redactor_finish(stream_redactor *self, slice *out);
// Call when no more has come for now. At the end of a frame it gives all that is held, and elsewhere all but
// the last characters that a match could start with. Which those are never depends on a secret's bytes.
MUST_USE status stream_redactor_pause(stream_redactor *self, slice *out);
size_t stream_redactor_held(const stream_redactor *self);
bool stream_redactor_has_matched(const stream_redactor *self);
// As redactor_shrink.
void stream_redactor_shrink(stream_redactor *self);
// Leaves it as new.
void stream_redactor_free(stream_redactor *self);
