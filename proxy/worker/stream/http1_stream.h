// HTTP/1 on one transport, as a stream that carries one exchange after another.
#pragma once

#include "proxy/net/transport.h"
#include "proxy/wire/http1_body.h"
#include "proxy/worker/stream/stream.h"

// The owner of the transport flushes it whenever its task runs, and wakes the stream's user.
typedef struct {
    stream stream;
    transport *transport;
    bool faces_client;
    unsigned blank_lines; // that came ahead of this exchange's heads

    size_t scanned;
    http_head received; // a response's head, then trailers
    bool head_waits;    // `received` is a head that has not been consumed
    bool in_body;
    http1_body body;

    http1_framing framing;
    uint64_t unsent; // of a sized body
    uint64_t mark;   // what the transport had sent before this exchange
    bool head_sent, end_sent;

    const char *method; // "HEAD", "CONNECT", or "GET" for any other: all that framing depends on
    bool is_http_1_0, closes;
    uint64_t keep_alive_seconds; // as the origin's last head gave them
} http1_stream;

void http1_stream_init(http1_stream *self, transport *wire, bool faces_client);
// For a client's stream. STATUS_NOT_FOUND if the client closed between requests.
MUST_USE status http1_stream_read_request(http1_stream *self, http_head *out, refusal *why);
// Call once the stream is released. Readies it for the next exchange, or returns false if the connection
// cannot carry another.
bool http1_stream_recycle(http1_stream *self);
// If it could not be recycled: ends the output, so that only a whole message looks whole. False if nothing
// short of a reset will do that.
bool http1_stream_end_output(http1_stream *self);
void http1_stream_free(http1_stream *self);
