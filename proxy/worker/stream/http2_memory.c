// What an HTTP/2 connection takes of the worker's budget: the windows that it grants, and its heads.
//
// Only the streams' windows hold a peer back. The connection's is always open, so a stream that nobody reads
// cannot starve the others.
#include "proxy/worker/stream/http2_state.h"

// Flow control does not cover heads, so they have limits of their own, far above what an honest peer needs.
enum { LARGE_HEAD = 4 << 10, HEADS_PER_CONNECTION = 1 << 20 };

size_t http2_window_max(const http2_session *session) {
    return session->faces_client ? HTTP2_CLIENT_WINDOW : HTTP2_ORIGIN_WINDOW;
}

// How much more the peer may send. Negative if it used the protocol's default window before it
// saw stile's settings.
static int64_t open_window(const http2_stream *self) {
    nghttp2_session *library = self->session->library;
    return (int64_t)nghttp2_session_get_stream_effective_local_window_size(library, self->id) -
           nghttp2_session_get_stream_effective_recv_data_length(library, self->id);
}

static size_t wanted_window(const http2_stream *self) {
    // A request may wait long for an answer or an origin, before any of its body is read.
    if (self->session->faces_client && !self->read)
        return MEMORY_FLOOR;
    return size_min(memory_window(self->promised + self->unread, self->read),
                    http2_window_max(self->session));
}

// nghttp2 knows no stream for a request until its head has been sent.
static bool can_receive(const http2_stream *self) {
    return !self->closed && !self->in_ended &&
           nghttp2_session_get_stream_local_window_size(self->session->library, self->id) >= 0;
}

void http2_window_tend(http2_stream *self) {
    if (!can_receive(self)) {
        memory_promise(&self->promised, 0);
        return;
    }
    int64_t open = open_window(self), wanted = (int64_t)wanted_window(self);
    int64_t more = wanted - (int64_t)self->unread - open;
    if (more >= wanted / 2) {
        if (nghttp2_submit_window_update(self->session->library, NGHTTP2_FLAG_NONE, self->id, (int32_t)more))
            self->session->transport->input = INPUT_BROKEN;
        open += more;
        task_wake(self->session->transport->watch.task);
    }
    // The first MEMORY_FLOOR of a window is not counted until it is used. Otherwise many quiet streams would
    // leave no budget for a busy one.
    memory_promise(&self->promised, open > MEMORY_FLOOR ? (size_t)open - MEMORY_FLOOR : 0);
}

status http2_heads_admit(const http2_session *session, size_t size) {
    if (size <= LARGE_HEAD || session->heads_charged < HEADS_PER_CONNECTION || !memory_is_spent())
        return STATUS_OK;
    return failure(STATUS_TOO_LARGE, "memory is short, and the connection already holds over %d MiB of heads",
                   HEADS_PER_CONNECTION >> 20);
}

void http2_heads_charge(http2_session *session, size_t *noted, size_t size) {
    memory_charge(&session->heads_charged, session->heads_charged - *noted + size);
    *noted = size;
}
