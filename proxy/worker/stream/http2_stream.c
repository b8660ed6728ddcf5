#include "proxy/worker/stream/http2_state.h"

static http2_stream *from_stream(const stream *base) {
    return CONTAINER_OF(base, http2_stream, stream);
}

static void wake_session(const http2_stream *self) {
    task_wake(self->session->transport->watch.task);
}

void http2_stream_take_head(http2_stream *self, http_head *out) {
    http2_waiting_head *first = CONTAINER_OF(list_first(&self->heads), http2_waiting_head, link);
    *out = first->head;
    list_remove(&first->link);
    self->head_count--;
    free(first);
}

// A request's head is taken and not dropped, so it stays charged for as long as its stream lives.
static void drop_head(http2_stream *self) {
    size_t size = CONTAINER_OF(list_first(&self->heads), http2_waiting_head, link)->size;
    http2_heads_charge(self->session, &self->head_bytes, self->head_bytes - size);
    http_head dropped;
    http2_stream_take_head(self, &dropped);
    http_head_free(&dropped);
}

static void stream_free(http2_stream *self) {
    self->session->stream_count--;
    list_remove(&self->link);
    while (self->head_count)
        drop_head(self);
    http2_heads_charge(self->session, &self->head_bytes, 0);
    memory_promise(&self->promised, 0);
    http_head_free(&self->trailers_in);
    http_head_free(&self->trailers_out);
    byte_queue_free(&self->in);
    buffer_free(&self->out);
    free(self->fault);
    free(self);
}

// If memory has run out, the connection goes: the stream must not be left looking alive.
static void check(http2_stream *self, int error) {
    if (error == NGHTTP2_ERR_NOMEM)
        self->session->transport->input = INPUT_BROKEN;
}

static void reset(http2_stream *self, uint32_t code) {
    check(self, nghttp2_submit_rst_stream(self->session->library, NGHTTP2_FLAG_NONE, self->id, code));
}

void http2_stream_settle(http2_stream *self) {
    if (self->held || list_is_linked(&self->arrived))
        task_wake(self->stream.user);
    else if (self->closed || !self->id)
        stream_free(self);
    else if (!self->in_ended && self->end_left)
        reset(self, self->session->faces_client ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL); // RFC 9113, 8.1
}

status http2_stream_explain(http2_stream *self, refusal *why) {
    const char *fault = self->fault ? self->fault : self->session->fault;
    if (fault && self->session->faces_client)
        return refusal_set(why, self->fault_is_size ? REASON_HEAD_TOO_LARGE : REASON_MALFORMED_REQUEST, "%s",
                           fault);
    if (fault)
        return refusal_set(why, REASON_MALFORMED_RESPONSE, "its response is malformed: %s", fault);
    if (self->session->faces_client)
        return refusal_set(why, REASON_CLIENT_CLOSED, "the client broke off its request");
    // RFC 9113, 8.7. nghttp2 gives the same code to the streams that a GOAWAY leaves out.
    bool turned_away =
        self->reset_code == NGHTTP2_REFUSED_STREAM || self->reset_code == NGHTTP2_HTTP_1_1_REQUIRED;
    self->stream.unanswered = !self->session->library && !self->was_reset && !self->head_began;
    bool lost = self->stream.unanswered && transport_closed_before(self->session->transport, self->mark);
    self->stream.unprocessed = !self->final_head_came && (turned_away || lost);
    if (self->stream.requires_http1 && !self->final_head_came)
        return refusal_set(why, REASON_ORIGIN_CLOSED,
                           "it requires HTTP/1.1, which the next request will use");
    if (self->was_reset)
        return refusal_set(why, REASON_ORIGIN_CLOSED, "it reset the stream (%s)",
                           nghttp2_http2_strerror(self->reset_code));
    return refusal_set(why, REASON_ORIGIN_CLOSED, "it closed the connection before its response was whole");
}

static status peek(stream *base, stream_event *out, refusal *why) {
    http2_stream *self = from_stream(base);
    *out = (stream_event){EVENT_DATA, &self->trailers_in, byte_queue_peek(&self->in), false};
    if (self->fault)
        return http2_stream_explain(self, why);
    if (self->head_count) {
        out->kind = EVENT_HEAD;
        out->head = &CONTAINER_OF(list_first(&self->heads), http2_waiting_head, link)->head;
        return STATUS_OK;
    }
    if (out->data.length)
        return STATUS_OK;
    out->kind = EVENT_END;
    if (self->in_ended)
        return STATUS_OK;
    return self->closed ? http2_stream_explain(self, why) : STATUS_WAITING;
}

static void consume(stream *base, size_t count) {
    http2_stream *self = from_stream(base);
    if (self->head_count) {
        drop_head(self);
        return;
    }
    byte_queue_consume(&self->in, count);
    byte_queue_peek(&self->in); // which frees an emptied block
    self->unread -= count;
    self->read += count;
    http2_window_tend(self);
}

static peer_state peer(stream *base) {
    return from_stream(base)->closed ? PEER_GONE : PEER_PRESENT;
}

static bool is_closing(const stream *base) {
    return from_stream(base)->closed;
}

// A closed stream accepts and drops all output, except the body of an unanswered request, which may yet be
// retried on another connection.
static bool has_room(const stream *base) {
    const http2_stream *self = from_stream(base);
    return self->closed ? self->final_head_came : memory_has_room(buffer_length(&self->out));
}

// Says how much of `out` goes in the next frame. The bytes are taken when the frame is sent.
static ssize_t offer_body(nghttp2_session *library, int32_t id, uint8_t *unused, size_t most, uint32_t *flags,
                          nghttp2_data_source *source, void *context) {
    (void)unused, (void)context;
    http2_stream *self = source->ptr;
    size_t waiting = buffer_length(&self->out);
    if (self->out.failed || (!waiting && !self->out_ended && !self->held))
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE; // resets it, now that all it was given has gone
    self->deferred = !waiting && !self->out_ended;
    if (self->deferred)
        return NGHTTP2_ERR_DEFERRED;
    *flags = NGHTTP2_DATA_FLAG_NO_COPY;
    if (waiting > most || !self->out_ended)
        return (ssize_t)size_min(waiting, most);
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (self->trailers_out.field_count) {
        http2_fields fields;
        http2_fields_of(&self->trailers_out, &fields);
        if (nghttp2_submit_trailer(library, id, fields.items, fields.count))
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    }
    return (ssize_t)waiting;
}

static int submit_head(http2_stream *self, const http_head *head) {
    nghttp2_session *library = self->session->library;
    http2_fields fields;
    http2_fields_of(head, &fields);
    if (head->status && head->status < 200)
        return nghttp2_submit_headers(library, NGHTTP2_FLAG_NONE, self->id, NULL, fields.items, fields.count,
                                      NULL);
    self->head_sent = true;
    self->has_body_out = head->has_body && !self->is_head;
    nghttp2_data_provider provider = {{.ptr = self}, offer_body};
    if (head->status)
        return nghttp2_submit_response(library, self->id, fields.items, fields.count,
                                       self->has_body_out ? &provider : NULL);
    self->is_head = slice_is(head->method, "HEAD");
    self->mark = self->session->transport->sent;
    int32_t id = nghttp2_submit_request(library, NULL, fields.items, fields.count,
                                        self->has_body_out ? &provider : NULL, self);
    self->id = id < 0 ? 0 : id;
    return id;
}

// nghttp2 keeps a copy until the peer has room for it.
static status charge_head(http2_stream *self, const http_head *head) {
    http2_session *session = self->session;
    size_t size = head->path.length;
    for (size_t i = 0; i < head->field_count; i++)
        size += head->fields[i].name.length + head->fields[i].value.length + sizeof(nghttp2_nv);
    TRY(http2_heads_admit(session, size));
    http2_heads_charge(session, &session->heads_queued, session->heads_queued + size);
    return STATUS_OK;
}

static status send_head(stream *base, const http_head *head) {
    http2_stream *self = from_stream(base);
    if (self->closed)
        return STATUS_OK;
    wake_session(self);
    // Informational heads are not subject to flow control, and a client can do without all but a first 100.
    bool congested = !transport_has_room(self->session->transport) ||
                     nghttp2_session_get_outbound_queue_size(self->session->library) > HTTP2_QUEUE_MAX / 2;
    bool awaited = head->status == 100 && !self->continued;
    self->continued |= awaited;
    if (head->status && head->status < 200 && congested && !awaited)
        return STATUS_OK;
    TRY(charge_head(self, head));
    int result = submit_head(self, head);
    if (result >= 0)
        return STATUS_OK;
    self->head_sent = false;
    return failure(STATUS_SYSTEM, "HTTP/2 cannot send a head: %s", nghttp2_strerror(result));
}

static void resume(http2_stream *self) {
    if (self->deferred && !self->closed)
        check(self, nghttp2_session_resume_data(self->session->library, self->id));
    self->deferred = false;
    wake_session(self);
}

static void send_data(stream *base, slice data) {
    http2_stream *self = from_stream(base);
    if (self->closed || !self->has_body_out || !data.length)
        return;
    buffer_put(&self->out, data);
    resume(self);
}

// HTTP/2 cannot mark a body as possibly cut short. So an `unconfirmed` body gets no end, and its stream is
// reset on release.
static void send_end(stream *base, const http_head *trailers, bool unconfirmed) {
    http2_stream *self = from_stream(base);
    self->out_ended = !unconfirmed && !(trailers && charge_head(self, trailers));
    for (size_t i = 0; self->out_ended && trailers && i < trailers->field_count; i++)
        if (http_head_add(&self->trailers_out, trailers->fields[i].name, trailers->fields[i].value))
            self->out_ended = false;
    resume(self);
}

static bool hang_up(stream *base) {
    (void)base;
    return false;
}

static void release(stream *base) {
    http2_stream *self = from_stream(base);
    bool to_client = self->session->faces_client;
    base->user = NULL;
    self->held = false;
    self->session->user_count--;
    resume(self);
    // Output that is queued for a client is sent before any reset: see offer_body. So is the rest of a
    // complete request that the origin answered early.
    bool drains = to_client ? self->head_sent : self->in_ended && self->out_ended;
    if (self->id && !self->closed && !drains) {
        uint32_t failed = base->unprocessed ? NGHTTP2_REFUSED_STREAM : NGHTTP2_INTERNAL_ERROR;
        reset(self, to_client ? failed : NGHTTP2_CANCEL);
        return;
    }
    http2_stream_settle(self);
}

http2_stream *http2_stream_new(http2_session *session) {
    static const stream_methods methods = {peek,      consume,   peer,     is_closing, has_room,
                                           send_head, send_data, send_end, hang_up,    release};
    http2_stream *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->stream = (stream){.methods = &methods, .multiplexed = true};
    self->session = session;
    self->trailers_in = self->trailers_out = HTTP_HEAD_EMPTY;
    list_append(&session->streams, &self->link);
    session->stream_count++;
    return self;
}
