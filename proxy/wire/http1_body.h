// Reads the body of an HTTP/1 message out of its framing (RFC 9112, 6 and 7), without copying it.
#pragma once

#include "proxy/wire/http1_head.h"

typedef struct {
    enum { BODY_CHUNK_SIZE, BODY_DATA, BODY_CHUNK_END, BODY_TRAILERS, BODY_DONE } state;
    http1_framing framing;
    uint64_t remaining; // of the body, or of this chunk
    size_t scanned;
} http1_body;

http1_body http1_body_start(http1_framing framing, uint64_t length);
// Removes framing from the front of `*input`, and gives the data that follows it, which stays in `*input`.
// Gives no data once the body is done, and STATUS_WAITING if it needs more input.
MUST_USE status http1_body_peek(http1_body *self, slice *input, slice *data, http_head *trailers);
// Says that `count` bytes of that data were taken from the input.
void http1_body_consume(http1_body *self, size_t count);
