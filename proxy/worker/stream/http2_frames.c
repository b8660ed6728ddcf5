#include "proxy/worker/stream/http2_state.h"

void http2_note_fault(char **fault, const char *cause) {
    if (!*fault)
        *fault = text_copy(slice_of(cause));
}

static http2_stream *stream_of(nghttp2_session *library, int32_t id) {
    return id ? nghttp2_session_get_stream_user_data(library, id) : NULL;
}

// A client's stream is announced once: with its head, or with what was wrong with that.
static void announce(http2_stream *self) {
    if (self->session->faces_client && !self->final_head_came) {
        list_append(&self->session->arrived, &self->arrived);
        self->session->head_began = 0;
    }
    self->final_head_came = true;
}

static void fault_stream(http2_stream *self, const char *cause) {
    http2_note_fault(&self->fault, cause);
    if (!self->fault) // out of memory, and it must still not go on
        self->session->transport->input = INPUT_BROKEN;
    else
        announce(self);
    task_wake(self->stream.user);
}

static void fault_with_status(http2_stream *self, status result) {
    if (!result)
        return;
    self->fault_is_size |= !self->fault && result == STATUS_TOO_LARGE;
    fault_stream(self, status_message());
}

static int overspent(http2_session *self) {
    http2_note_fault(&self->fault, status_message());
    return NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_begin_frame(nghttp2_session *library, const nghttp2_frame_hd *frame, void *context) {
    http2_session *self = context;
    // Reading goes on while writing is blocked, and nghttp2 puts no limit on the resets that it queues.
    if (nghttp2_session_get_outbound_queue_size(library) > HTTP2_QUEUE_MAX) {
        status_describe("a flood of frames whose replies it does not read");
        return overspent(self);
    }
    bool opens = self->faces_client && frame->stream_id > nghttp2_session_get_last_proc_stream_id(library);
    return http2_budget_receive(&self->budget, frame, opens || stream_of(library, frame->stream_id))
               ? overspent(self)
               : 0;
}

static int on_begin_headers(nghttp2_session *library, const nghttp2_frame *frame, void *context) {
    http2_session *self = context;
    http2_arrival_free(&self->arrival);
    http2_stream *known = stream_of(library, frame->hd.stream_id);
    if (known)
        known->head_began = true;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    http2_stream *made = http2_stream_new(self);
    if (!made)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    made->id = frame->hd.stream_id;
    self->head_began = loop_now(self->transport->watch.task->loop);
    return nghttp2_session_set_stream_user_data(library, made->id, made);
}

static int on_header(nghttp2_session *library, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context) {
    http2_session *self = context;
    http2_stream *to = stream_of(library, frame->hd.stream_id);
    if (to && !to->fault) {
        fault_with_status(to, http2_arrival_add(&self->arrival, slice_bytes(name, name_length),
                                                slice_bytes(value, value_length),
                                                flags & NGHTTP2_NV_FLAG_NO_INDEX));
        return 0;
    }
    // A bad head is still read, so that it can be answered, but only up to a limit: in HPACK one byte can
    // stand for a 4 KiB field, which nghttp2 validates each time.
    self->arrival.size += name_length + value_length;
    return self->arrival.size > (size_t)2 * HTTP_HEAD_MAX ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : 0;
}

// Without this, nghttp2 would drop the field in silence and pass the rest.
static int on_invalid_header(nghttp2_session *library, const nghttp2_frame *frame, const uint8_t *name,
                             size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                             void *context) {
    (void)name, (void)name_length, (void)value, (void)value_length, (void)flags, (void)context;
    http2_stream *to = stream_of(library, frame->hd.stream_id);
    if (to)
        fault_stream(to, "a field holds an illegal character");
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static int on_invalid_frame(nghttp2_session *library, const nghttp2_frame *frame, int error, void *context) {
    (void)context;
    http2_stream *to = stream_of(library, frame->hd.stream_id);
    if (to)
        fault_stream(to, nghttp2_strerror(error));
    return 0;
}

static status finish_head(http2_stream *self, bool more) {
    http2_arrival *arrival = &self->session->arrival;
    size_t size = arrival->size;
    TRY(http2_heads_admit(self->session, size));
    http2_heads_charge(self->session, &self->head_bytes, self->head_bytes + size);
    if (self->final_head_came)
        return http2_arrival_finish(arrival, false, &self->trailers_in);
    if (self->head_count == HTTP2_HEADS_MAX)
        return failure(STATUS_INVALID, "there are too many informational responses");
    http2_waiting_head *waiting = calloc(1, sizeof *waiting);
    if (!waiting)
        return failure_memory();
    http_head *head = &waiting->head;
    status result = http2_arrival_finish(arrival, more, head);
    if (result) {
        free(waiting);
        return result;
    }
    list_append(&self->heads, &waiting->link);
    waiting->size = size;
    self->head_count++;
    if (head->status)
        head->has_body &= http_response_has_body(self->is_head ? SLICE("HEAD") : SLICE("GET"), head->status);
    else
        self->is_head = slice_is(head->method, "HEAD");
    if (!head->status || head->status >= 200)
        announce(self);
    return STATUS_OK;
}

static void note_error_code(http2_session *self, http2_stream *to, uint32_t code) {
    if (code != NGHTTP2_HTTP_1_1_REQUIRED || self->faces_client)
        return;
    self->requires_http1 = true;
    LIST_EACH (link, &self->streams) {
        http2_stream *each = CONTAINER_OF(link, http2_stream, link);
        each->stream.requires_http1 |= !to || each == to;
    }
}

static int on_frame(nghttp2_session *library, const nghttp2_frame *frame, void *context) {
    http2_stream *to = stream_of(library, frame->hd.stream_id);
    if (frame->hd.type == NGHTTP2_GOAWAY)
        note_error_code(context, NULL, frame->goaway.error_code);
    // stile's settings take effect when the peer acknowledges them. Windows that had the protocol's default
    // size shrink at that moment.
    if (frame->hd.type == NGHTTP2_SETTINGS && (frame->hd.flags & NGHTTP2_FLAG_ACK))
        LIST_EACH (link, &((http2_session *)context)->streams)
            http2_window_tend(CONTAINER_OF(link, http2_stream, link));
    if (!to)
        return 0;
    bool ends = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    if (frame->hd.type == NGHTTP2_HEADERS && !to->fault)
        fault_with_status(to, finish_head(to, !ends));
    if (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA)
        to->in_ended |= ends;
    http2_window_tend(to);
    if (frame->hd.type == NGHTTP2_RST_STREAM) {
        to->was_reset = true;
        note_error_code(context, to, frame->rst_stream.error_code);
    }
    task_wake(to->stream.user);
    return 0;
}

static int on_data(nghttp2_session *library, uint8_t flags, int32_t id, const uint8_t *data, size_t length,
                   void *context) {
    (void)flags, (void)context;
    http2_stream *to = stream_of(library, id);
    if (to && !to->fault) {
        fault_with_status(to, byte_queue_put(&to->in, slice_bytes(data, length), memory_portion()));
        to->unread += length;
        task_wake(to->stream.user);
    }
    return nghttp2_session_consume_connection(library, length) ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int on_stream_close(nghttp2_session *library, int32_t id, uint32_t code, void *context) {
    (void)context;
    http2_stream *closed = stream_of(library, id);
    if (!closed)
        return 0;
    if (!closed->final_head_came)
        closed->session->head_began = 0;
    if (!closed->in_ended && !closed->was_reset)
        http2_budget_expect(&closed->session->budget, http2_window_max(closed->session));
    closed->closed = true;
    http2_window_tend(closed);
    closed->reset_code = code;
    if (!closed->was_reset && (code == NGHTTP2_PROTOCOL_ERROR || code == NGHTTP2_FLOW_CONTROL_ERROR))
        fault_stream(closed, "its frames break the protocol, or its length is wrong");
    if (!closed->fault)
        list_remove(&closed->arrived); // it was reset before any work was done for it
    http2_stream_settle(closed);
    return 0;
}

static int on_frame_sent(nghttp2_session *library, const nghttp2_frame *frame, void *context) {
    http2_session *self = context;
    // This is how nghttp2 tells of an error of the whole connection.
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR)
        http2_note_fault(&self->fault, nghttp2_http2_strerror(frame->goaway.error_code));
    http2_stream *from = stream_of(library, frame->hd.stream_id);
    if (from && frame->hd.type == NGHTTP2_HEADERS)
        http2_window_tend(from); // a request's stream exists only from now
    if (from && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)) {
        from->end_left = true;
        http2_stream_settle(from);
    }
    return http2_budget_send(&self->budget, frame) ? overspent(self) : 0;
}

// A response that cannot be sent would leave its stream open for ever. nghttp2 closes a request's by itself.
static int on_frame_not_sent(nghttp2_session *library, const nghttp2_frame *frame, int error, void *context) {
    (void)error, (void)context;
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat != NGHTTP2_HCAT_REQUEST &&
        stream_of(library, frame->hd.stream_id))
        return nghttp2_submit_rst_stream(library, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                         NGHTTP2_INTERNAL_ERROR);
    return 0;
}

static ssize_t send_bytes(nghttp2_session *library, const uint8_t *data, size_t length, int flags,
                          void *context) {
    (void)library, (void)flags;
    http2_session *self = context;
    self->write_blocked = !transport_has_room(self->transport);
    if (self->write_blocked)
        return NGHTTP2_ERR_WOULDBLOCK;
    transport_write(self->transport, slice_bytes(data, length));
    return (ssize_t)length;
}

static int send_body(nghttp2_session *library, nghttp2_frame *frame, const uint8_t *header, size_t length,
                     nghttp2_data_source *source, void *context) {
    (void)frame;
    http2_stream *from = source->ptr;
    if (send_bytes(library, header, HTTP2_FRAME_HEADER, 0, context) < 0)
        return NGHTTP2_ERR_WOULDBLOCK;
    transport_write(from->session->transport, slice_head(buffer_view(&from->out), length));
    buffer_consume(&from->out, length);
    buffer_trim(&from->out);
    task_wake(from->stream.user);
    return 0;
}

void http2_frames_install(nghttp2_session_callbacks *callbacks) {
    nghttp2_session_callbacks_set_on_begin_frame_callback(callbacks, on_begin_frame);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, on_invalid_header);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, on_invalid_frame);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, on_frame_not_sent);
    nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, send_body);
}
