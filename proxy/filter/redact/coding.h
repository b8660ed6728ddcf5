// Reads the content codings of RFC 9110, section 8.4.1, as streams and in bounded memory.
#pragma once

#include "base/buffer.h"
#include "proxy/wire/message.h"

typedef enum {
    CODING_IDENTITY,
    CODING_GZIP,
    CODING_DEFLATE,
    CODING_BROTLI,
    CODING_ZSTD,
    CODING_UNKNOWN
} coding;

coding coding_named(slice name);
// Of a message's body. Codings applied one over another count as unknown.
coding coding_of(const http_head *head);

// decoder_new does this itself. A process calls it before it enters a sandbox.
MUST_USE status coding_load_libraries(void);

typedef struct decoder decoder;

// `kind` is neither the identity nor unknown. Unless `ratio_max` is 0, decoding fails with STATUS_TOO_LARGE
// once the output is more than that many times the input, beyond an allowance of 64 MiB.
MUST_USE status decoder_new(coding kind, size_t ratio_max, decoder **out);
// Takes some of `*in` and gives at most 32 KiB, valid until the next call. *out is empty only when all of
// `*in` has been taken and nothing more can be made of it.
MUST_USE status decoder_next(decoder *self, slice *in, slice *out);
// How many of the last bytes taken belong to a block that has not yet been decoded.
size_t decoder_undecoded(const decoder *self);
// The memory that it has taken to remember earlier output. 0 only for a coding that never needs much.
size_t decoder_window(const decoder *self);
// Fails if the stream has begun and not ended.
MUST_USE status decoder_finish(const decoder *self);
// Takes NULL.
void decoder_free(decoder *self);
