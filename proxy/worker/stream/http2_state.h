// What the files of HTTP/2 share: http2_session.c runs the connection, http2_frames.c takes what nghttp2
// reports, http2_stream.c serves each stream's user, and http2_memory.c grants windows. nghttp2's callbacks
// only note and wake; they never send or free what a user holds.
#pragma once

#include "base/byte_queue.h"
#include "proxy/wire/http2_budget.h"
#include "proxy/wire/http2_head.h"
#include "proxy/worker/stream/http2.h"

enum {
    HTTP2_STREAMS_MAX = 128,
    // The largest windows. An origin is far away, and needs more in flight.
    HTTP2_CLIENT_WINDOW = 256 << 10,
    HTTP2_ORIGIN_WINDOW = 2 << 20,
    HTTP2_HEADS_MAX = 16,   // informational responses that may wait for a stream's user
    HTTP2_QUEUE_MAX = 2048, // frames that may wait for a peer to read
};

struct http2_session {
    nghttp2_session *library; // NULL once the connection is over
    transport *transport;
    bool faces_client, has_opened, requires_http1;
    list streams;
    list arrived; // requests not yet accepted
    size_t stream_count, user_count;
    http2_arrival arrival;   // the frames of one head are never mixed with others
    milliseconds head_began; // see http2_session_head_began
    http2_budget budget;
    size_t heads_charged; // for all of its streams' heads, and for `heads_queued`
    size_t heads_queued;  // bytes given to nghttp2 since its queue was last empty
    bool write_blocked;
    char *fault; // how the peer broke the protocol, or NULL
};

typedef struct {
    list_link link;
    http_head head;
    size_t size;
} http2_waiting_head;

// It is freed once nghttp2 has closed it and nobody holds it.
typedef struct {
    stream stream;
    http2_session *session;
    list_link link, arrived;
    int32_t id; // 0 until a request is submitted
    bool held, closed, is_head;
    uint64_t mark; // what the transport had sent before it

    list heads;
    size_t head_count, head_bytes;
    byte_queue in;
    size_t unread, promised; // the length of `in`, and what its open window takes of the budget
    uint64_t read;
    http_head trailers_in;
    bool head_began, final_head_came, in_ended;
    char *fault; // as for the session
    bool fault_is_size, was_reset;
    uint32_t reset_code;

    buffer out;
    http_head trailers_out;
    bool head_sent, has_body_out, out_ended, deferred, end_left, continued;
} http2_stream;

// http2_stream.c
http2_stream *http2_stream_new(http2_session *session);
// Frees it if it is done with, and resets it if only the peer still has something to say.
void http2_stream_settle(http2_stream *self);
// Moves the first waiting head to `out`.
void http2_stream_take_head(http2_stream *self, http_head *out);
// Says why its incoming message will never be whole.
status http2_stream_explain(http2_stream *self, refusal *why);

// http2_memory.c
size_t http2_window_max(const http2_session *session);
// Opens the stream's window as far as the budget allows. Call it whenever the window or `in` has changed.
void http2_window_tend(http2_stream *self);
// Fails if the connection may not take another head of this size.
MUST_USE status http2_heads_admit(const http2_session *session, size_t size);
// As memory_charge, for a part of the connection's heads.
void http2_heads_charge(http2_session *session, size_t *noted, size_t size);

// http2_frames.c
void http2_frames_install(nghttp2_session_callbacks *callbacks);
// Keeps the first cause given.
void http2_note_fault(char **fault, const char *cause);
