#include "proxy/worker/stream/http2_state.h"

enum { READS_PER_TURN = 8, CONNECTION_WINDOW = 1 << 30 };

DEFINE_OWNED(nghttp2_session_callbacks, nghttp2_session_callbacks_del)
DEFINE_OWNED(nghttp2_option, nghttp2_option_del)
DEFINE_OWNED(http2_session, http2_session_free)

// Weak symbols, since the nghttp2 that is loaded may be newer than the one that stile was built with. Each is
// NULL if the library lacks it.
void allow_blanks(nghttp2_option *options,
                  int allow) __asm__("nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation")
    __attribute__((weak));
void limit_resets(nghttp2_option *options, uint64_t burst,
                  uint64_t rate) __asm__("nghttp2_option_set_stream_reset_rate_limit") __attribute__((weak));
void limit_glitches(nghttp2_option *options, uint64_t burst,
                    uint64_t rate) __asm__("nghttp2_option_set_glitch_rate_limit") __attribute__((weak));

static status start_library(http2_session *self) {
    OWNED(nghttp2_session_callbacks_del) nghttp2_session_callbacks *callbacks = NULL;
    OWNED(nghttp2_option_del) nghttp2_option *options = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) || nghttp2_option_new(&options))
        return failure_memory();
    http2_frames_install(callbacks);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, (size_t)2 * HTTP_HEAD_MAX);
    if (allow_blanks)
        allow_blanks(options, 1); // real servers send them around a field's value
    // http2_budget sets these limits instead. Unlike nghttp2, it gives credit for real work, and does not
    // blame a peer for data that was on its way when a stream was cancelled.
    if (limit_resets)
        limit_resets(options, UINT32_MAX, UINT32_MAX);
    if (limit_glitches)
        limit_glitches(options, UINT32_MAX, UINT32_MAX);
    int error = self->faces_client ? nghttp2_session_server_new2(&self->library, callbacks, self, options)
                                   : nghttp2_session_client_new2(&self->library, callbacks, self, options);
    return error ? failure_memory() : STATUS_OK;
}

status http2_session_new(transport *wire, bool faces_client, http2_session **out) {
    OWNED(http2_session_free) http2_session *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    *self = (http2_session){.transport = wire, .faces_client = faces_client, .arrival = HTTP2_ARRIVAL_EMPTY};
    TRY(start_library(self));
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, HTTP2_STREAMS_MAX},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, MEMORY_FLOOR},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_HEAD_MAX},
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
    };
    if (nghttp2_submit_settings(self->library, NGHTTP2_FLAG_NONE, settings, COUNT(settings) - faces_client) ||
        nghttp2_session_set_local_window_size(self->library, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW))
        return failure_memory();
    *out = TAKE(self);
    return STATUS_OK;
}

static void end_connection(http2_session *self, uint32_t code) {
    if (!self->library)
        return;
    if (nghttp2_session_terminate_session(self->library, code) == 0)
        (void)nghttp2_session_send(self->library);
    transport_flush(self->transport);
    nghttp2_session_del(TAKE(self->library));
    LIST_EACH (link, &self->streams) {
        http2_stream *each = CONTAINER_OF(link, http2_stream, link);
        each->closed = true;
        http2_window_tend(each);
        if (list_is_linked(&each->arrived) && !each->fault)
            list_remove(&each->arrived);
        http2_stream_settle(each);
    }
}

static void fail(http2_session *self, int error) {
    bool flood = self->fault || error == NGHTTP2_ERR_FLOODED;
    http2_note_fault(&self->fault, nghttp2_strerror(error));
    end_connection(self, flood ? NGHTTP2_ENHANCE_YOUR_CALM : NGHTTP2_PROTOCOL_ERROR);
}

// Reading never waits for room to write: a peer that does the same would then wait for ever.
static int receive(http2_session *self) {
    transport *wire = self->transport;
    for (int reads = 0; reads < READS_PER_TURN; reads++) {
        transport_receive(wire, TRANSPORT_WINDOW);
        slice bytes = buffer_view(&wire->in);
        if (!bytes.length)
            return 0;
        ssize_t used = nghttp2_session_mem_recv(self->library, (const uint8_t *)bytes.data, bytes.length);
        buffer_consume(&wire->in, bytes.length);
        if (used < 0)
            return (int)used;
        if (http2_budget_read(&self->budget, bytes.length, loop_now(wire->watch.task->loop))) {
            http2_note_fault(&self->fault, status_message());
            return NGHTTP2_ERR_FLOODED;
        }
    }
    task_wake(wire->watch.task);
    return 0;
}

static int send_all(http2_session *self) {
    for (;;) {
        self->write_blocked = false;
        int error = nghttp2_session_send(self->library);
        transport_flush(self->transport);
        if (!nghttp2_session_get_outbound_queue_size(self->library))
            http2_heads_charge(self, &self->heads_queued, 0);
        if (error || !self->write_blocked || !transport_has_room(self->transport))
            return error;
    }
}

static void exchange_frames(http2_session *self) {
    transport *wire = self->transport;
    int error = receive(self);
    bool peer_is_gone = !error && wire->input != INPUT_OPEN;
    if (!error && !peer_is_gone)
        error = send_all(self);
    if (error)
        fail(self, error);
    else if (peer_is_gone || (wire->output_broken && !wire->watch.readable) ||
             (!nghttp2_session_want_read(self->library) && !nghttp2_session_want_write(self->library)))
        end_connection(self, NGHTTP2_NO_ERROR);
}

status http2_session_run(http2_session *self, refusal *why) {
    if (self->library)
        exchange_frames(self);
    if (self->library || self->user_count || !list_is_empty(&self->arrived))
        return STATUS_WAITING;
    if (!self->fault)
        return STATUS_NOT_FOUND;
    return refusal_set(why, self->faces_client ? REASON_MALFORMED_REQUEST : REASON_MALFORMED_RESPONSE,
                       "HTTP/2 failed: %s", self->fault);
}

bool http2_session_is_in_use(const http2_session *self) {
    return self->user_count > 0;
}

milliseconds http2_session_head_began(const http2_session *self) {
    return self->head_began;
}

static stream *hand_over(http2_stream *given) {
    given->held = true;
    given->session->user_count++;
    return &given->stream;
}

status http2_session_accept(http2_session *self, stream **out, http_head *request, refusal *why) {
    if (list_is_empty(&self->arrived))
        return STATUS_WAITING;
    http2_stream *next = CONTAINER_OF(list_first(&self->arrived), http2_stream, arrived);
    list_remove(&next->arrived);
    *out = hand_over(next);
    if (next->fault)
        return http2_stream_explain(next, why);
    http2_stream_take_head(next, request);
    return STATUS_OK;
}

bool http2_session_requires_http1(const http2_session *self) {
    return self->requires_http1;
}

bool http2_session_can_open(const http2_session *self) {
    if (!self->library || self->transport->watch.ending ||
        !nghttp2_session_check_request_allowed(self->library))
        return false;
    uint32_t theirs =
        nghttp2_session_get_remote_settings(self->library, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    return self->stream_count < size_min(theirs, HTTP2_STREAMS_MAX);
}

status http2_session_open(http2_session *self, task *user, stream **out) {
    http2_stream *made = http2_stream_new(self);
    if (!made)
        return failure_memory();
    made->stream.user = user;
    made->stream.reused = self->has_opened;
    self->has_opened = true;
    *out = hand_over(made);
    return STATUS_OK;
}

void http2_session_free(http2_session *self) {
    if (!self)
        return;
    end_connection(self, NGHTTP2_NO_ERROR);
    LIST_EACH (link, &self->streams) {
        http2_stream *each = CONTAINER_OF(link, http2_stream, link);
        list_remove(&each->arrived);
        http2_stream_settle(each);
    }
    http2_arrival_free(&self->arrival);
    memory_charge(&self->heads_charged, 0);
    free(self->fault);
    free(self);
}
