// Turns the field lists of HTTP/2 into heads, and back (RFC 9113, 8). nghttp2 has checked their order and
// that the required pseudo-fields are there.
#pragma once

#include "base/buffer.h"
#include "proxy/wire/message.h"

#include <nghttp2/nghttp2.h>

// A head that is arriving. Start from HTTP2_ARRIVAL_EMPTY.
typedef struct {
    http_head head;
    size_t size;
    buffer cookies;
} http2_arrival;

#define HTTP2_ARRIVAL_EMPTY ((http2_arrival){.head = HTTP_HEAD_EMPTY})

MUST_USE status http2_arrival_add(http2_arrival *self, slice name, slice value, bool sensitive);
// Moves the head to `out`, and leaves the arrival empty. `more` says that the stream has not ended with it.
MUST_USE status http2_arrival_finish(http2_arrival *self, bool more, http_head *out);
void http2_arrival_free(http2_arrival *self);

// Points into the head that it was made from.
typedef struct {
    nghttp2_nv items[HTTP_FIELDS_MAX + 6];
    size_t count;
    char status[4], length[24];
} http2_fields;

// A request, a response, or trailers.
void http2_fields_of(const http_head *head, http2_fields *out);
