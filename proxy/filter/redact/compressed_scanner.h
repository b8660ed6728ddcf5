// Passes a compressed stream unchanged, and fails before giving any byte that encodes part of a match.
#pragma once

#include "proxy/filter/redact/coding.h"
#include "proxy/filter/redact/stream_redactor.h"

typedef struct compressed_scanner compressed_scanner;

// `watcher` is new. `ratio_max` is as for a decoder.
MUST_USE status compressed_scanner_new(stream_redactor watcher, coding kind, size_t ratio_max,
                                       compressed_scanner **out);
// Takes some of `*in` and gives what is now safe, valid until the next call. Call it until `*in` is empty.
MUST_USE status compressed_scanner_next(compressed_scanner *self, slice *in, slice *out);
// As stream_redactor_pause. At the end of a message it gives all, even the start of a match that stands in
// the compressed bytes themselves. The rest of that match then fails.
MUST_USE status compressed_scanner_pause(compressed_scanner *self, slice *out);
size_t compressed_scanner_held(const compressed_scanner *self);
// At the true end of the stream, gives the rest.
MUST_USE status compressed_scanner_finish(compressed_scanner *self, slice *out);
// As decoder_window, with any unusual amount of input that waits to be cleared.
size_t compressed_scanner_window(const compressed_scanner *self);
// Takes NULL.
void compressed_scanner_free(compressed_scanner *self);
