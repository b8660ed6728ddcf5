// Puts new signatures on an aws-chunked body, whose length stays the same. A chunk's signature comes before
// its data, so one chunk at a time is held.
#pragma once

#include "proxy/filter/aws/sigv4.h"

enum { SIGNED_CHUNK_MAX = 2 << 20 };

// Start with {0}, and set `has_trailers`.
typedef struct {
    bool has_trailers;
    enum { CHUNKS_AT_LINE, CHUNKS_AT_DATA, CHUNKS_AT_TAIL } at;
    size_t size; // of the chunk's data
    buffer line, held, out;
} signed_chunks;

// Takes some of `*in` and gives what is ready, which may be nothing and is valid until the next call.
// STATUS_INVALID if the body is malformed, or a chunk too large.
MUST_USE status signed_chunks_next(signed_chunks *self, sigv4 *signer, slice *in, slice *out);
// At the end of the body, gives the rest.
MUST_USE status signed_chunks_finish(signed_chunks *self, sigv4 *signer, slice *out);
void signed_chunks_free(signed_chunks *self);
