#include "proxy/worker/stream/http1_stream.h"

#include "base/ascii.h"

enum { BLANK_LINES_MAX = 64 }; // an endless run of them would keep the loop from every other connection

static http1_stream *from_stream(const stream *base) {
    return CONTAINER_OF(base, http1_stream, stream);
}

static void wake_owner(const http1_stream *self) {
    task_wake(self->transport->watch.task);
}

// Reads more after a parser has asked for it. A head may be larger than the usual portion.
static bool receive_more(http1_stream *self) {
    size_t held = buffer_length(&self->transport->in), portion = memory_portion();
    return transport_receive(self->transport,
                             held < portion ? portion : size_min(held + portion, HTTP_HEAD_MAX));
}

static status refuse_malformed(const http1_stream *self, status result, refusal *why) {
    if (result != STATUS_INVALID && result != STATUS_TOO_LARGE)
        return result;
    if (!self->faces_client)
        return refusal_set(why, REASON_MALFORMED_RESPONSE, "its response is malformed: %s", status_message());
    return refusal_set(why, result == STATUS_TOO_LARGE ? REASON_HEAD_TOO_LARGE : REASON_MALFORMED_REQUEST,
                       "%s", status_message());
}

static status refuse_cut(http1_stream *self, refusal *why) {
    if (self->faces_client)
        return refusal_set(why, REASON_CLIENT_CLOSED,
                           "the client closed the connection in the middle of its request");
    bool began = self->in_body || buffer_length(&self->transport->in);
    self->stream.unanswered = !began;
    self->stream.unprocessed = !began && transport_closed_before(self->transport, self->mark);
    return refusal_set(why, REASON_ORIGIN_CLOSED, "it closed the connection %s",
                       began ? "in the middle of its response" : "without a response");
}

static status find_head(http1_stream *self, slice *section, refusal *why) {
    buffer *in = &self->transport->in;
    do {
        // RFC 9112, 2.2: some peers end a body with a spare line end.
        while (slice_starts_with(buffer_view(in), SLICE("\r\n"))) {
            if (++self->blank_lines > BLANK_LINES_MAX)
                return refuse_malformed(self, failure(STATUS_INVALID, "it is only blank lines"), why);
            buffer_consume(in, 2);
            self->scanned = 0;
        }
        slice input = buffer_view(in);
        if (input.length && !ascii_is_token(input.data[0]) && input.data[0] != '\r')
            return refuse_malformed(self, failure(STATUS_INVALID, "it is not HTTP"), why);
        status result = http1_find_section(input, &self->scanned, section);
        if (result != STATUS_WAITING)
            return refuse_malformed(self, result, why);
    } while (receive_more(self));
    if (self->transport->input == INPUT_OPEN)
        return STATUS_WAITING;
    return self->faces_client && !buffer_length(in) ? STATUS_NOT_FOUND : refuse_cut(self, why);
}

static void start_body(http1_stream *self, const http_head *head) {
    self->body = http1_body_start(http1_framing_of(head), head->length);
    self->in_body = true;
    self->closes |= head->closes;
}

// After a 101, each direction is one body that ends with the connection.
static void switch_protocols(http1_stream *self) {
    self->body = http1_body_start(HTTP1_UNTIL_CLOSE, 0);
    self->framing = HTTP1_UNTIL_CLOSE;
    self->in_body = self->head_sent = self->closes = true;
    self->end_sent = false;
}

static void note_method(http1_stream *self, slice method) {
    self->method = slice_is(method, "HEAD") ? "HEAD" : slice_is(method, "CONNECT") ? "CONNECT" : "GET";
}

status http1_stream_read_request(http1_stream *self, http_head *out, refusal *why) {
    slice section = {0};
    TRY(find_head(self, &section, why));
    TRY(refuse_malformed(self, http1_read_request(section, out), why));
    buffer_consume(&self->transport->in, section.length);
    note_method(self, out->method);
    self->is_http_1_0 = out->version == HTTP_1_0;
    start_body(self, out);
    return STATUS_OK;
}

static status read_response(http1_stream *self, refusal *why) {
    slice section = {0};
    TRY(find_head(self, &section, why));
    TRY(refuse_malformed(self, http1_read_response(section, slice_of(self->method), &self->received), why));
    buffer_consume(&self->transport->in, section.length);
    if (self->transport->forwarding && self->received.status == 407)
        return refusal_set(why, REASON_UPSTREAM_FAILED,
                           "the parent proxy answered 407; check user= and secret=");
    self->head_waits = true;
    self->keep_alive_seconds = http1_keep_alive_seconds(&self->received);
    if (self->received.status >= 200)
        start_body(self, &self->received);
    if (self->received.status == 101)
        switch_protocols(self);
    return STATUS_OK;
}

static status peek_body(http1_stream *self, stream_event *out, refusal *why) {
    transport *wire = self->transport;
    do {
        slice input = buffer_view(&wire->in), data = {0};
        status result = http1_body_peek(&self->body, &input, &data, &self->received);
        buffer_consume(&wire->in, buffer_length(&wire->in) - input.length);
        *out = (stream_event){data.length ? EVENT_DATA : EVENT_END, &self->received, data, false};
        if (result != STATUS_WAITING)
            return refuse_malformed(self, result, why);
    } while (receive_more(self));
    if (wire->input == INPUT_OPEN)
        return STATUS_WAITING;
    out->unconfirmed = wire->input == INPUT_UNCONFIRMED;
    return self->body.framing == HTTP1_UNTIL_CLOSE && wire->input != INPUT_BROKEN ? STATUS_OK
                                                                                  : refuse_cut(self, why);
}

static status peek(stream *base, stream_event *out, refusal *why) {
    http1_stream *self = from_stream(base);
    if (!self->in_body && !self->head_waits)
        TRY(read_response(self, why));
    if (!self->head_waits)
        return peek_body(self, out, why);
    *out = (stream_event){.kind = EVENT_HEAD, .head = &self->received};
    return STATUS_OK;
}

static void consume(stream *base, size_t count) {
    http1_stream *self = from_stream(base);
    if (self->head_waits) {
        self->head_waits = false;
        http_head_free(&self->received);
        return;
    }
    buffer_consume(&self->transport->in, count);
    http1_body_consume(&self->body, count);
    if (memory_is_short())
        buffer_trim(&self->transport->in);
}

static peer_state peer(stream *base) {
    transport *wire = from_stream(base)->transport;
    transport_receive(wire, memory_is_short() ? 1 : MEMORY_PORTION);
    if (wire->output_broken || wire->input == INPUT_BROKEN)
        return PEER_GONE;
    // A hang-up is not reported until the bytes that came before it have been read.
    return wire->input == INPUT_OPEN || buffer_length(&wire->in) ? PEER_PRESENT : PEER_HUNG_UP;
}

static bool is_closing(const stream *base) {
    const transport *wire = from_stream(base)->transport;
    return wire->watch.ending || wire->input != INPUT_OPEN;
}

static bool has_room(const stream *base) {
    return transport_has_room(from_stream(base)->transport);
}

static http1_framing choose_framing(const http1_stream *self, const http_head *head) {
    if (self->faces_client && !http_response_has_body(slice_of(self->method), head->status))
        return HTTP1_NO_BODY;
    http1_framing framing = http1_framing_of(head);
    if (framing == HTTP1_NO_BODY && self->faces_client)
        return HTTP1_SIZED; // with a length of 0
    return framing == HTTP1_CHUNKED && self->is_http_1_0 ? HTTP1_UNTIL_CLOSE : framing;
}

// RFC 9112, 3.2.2: a proxy is given the whole URL.
static status write_for_parent(const http_head *head, http1_framing framing, const char *fields,
                               buffer *out) {
    CLEANUP(buffer_free) buffer url = {0};
    buffer_printf(&url, "http://%.*s%.*s", SLICE_ARGS(head->authority),
                  SLICE_ARGS(slice_is(head->path, "*") ? SLICE("") : head->path));
    TRY(buffer_status(&url));
    http_head whole = *head;
    whole.path = buffer_view(&url);
    http1_write_head(&whole, framing, NULL, out);
    TRY(buffer_status(out));
    buffer_truncate(out, buffer_length(out) - strlen("\r\n"));
    buffer_put_text(out, fields);
    buffer_put_text(out, "\r\n");
    return buffer_status(out);
}

static status send_head(stream *base, const http_head *head) {
    http1_stream *self = from_stream(base);
    buffer *out = &self->transport->out;
    wake_owner(self);
    if (head->status && head->status < 200) {
        if (!self->is_http_1_0) // RFC 9110, 15.2
            http1_write_head(head, HTTP1_NO_BODY, NULL, out);
        if (head->status == 101)
            switch_protocols(self);
        return buffer_status(out);
    }
    if (!self->faces_client) {
        note_method(self, head->method);
        self->mark = self->transport->sent;
    }
    self->framing = choose_framing(self, head);
    self->unsent = self->framing == HTTP1_SIZED && head->has_body ? head->length : 0;
    self->closes |= head->closes || self->framing == HTTP1_UNTIL_CLOSE;
    self->head_sent = true;
    if (self->transport->forwarding)
        return write_for_parent(head, self->framing, self->transport->forwarding, out);
    http1_write_head(head, self->framing,
                     self->closes        ? "close"
                     : self->is_http_1_0 ? "keep-alive"
                                         : NULL,
                     out);
    return buffer_status(out);
}

static void send_data(stream *base, slice data) {
    http1_stream *self = from_stream(base);
    transport *wire = self->transport;
    if (!data.length || self->framing == HTTP1_NO_BODY)
        return;
    wake_owner(self);
    if (self->framing == HTTP1_SIZED && data.length > self->unsent) {
        wire->output_broken = true; // the excess would be read as the next message
        return;
    }
    if (self->framing == HTTP1_SIZED)
        self->unsent -= data.length;
    if (self->framing == HTTP1_CHUNKED)
        buffer_printf(&wire->out, "%zx\r\n", data.length);
    transport_write(wire, data);
    if (self->framing == HTTP1_CHUNKED)
        buffer_put(&wire->out, SLICE("\r\n"));
}

static void send_end(stream *base, const http_head *trailers, bool unconfirmed) {
    http1_stream *self = from_stream(base);
    wake_owner(self);
    // An `unconfirmed` body may have been cut short. If this message ends with a TLS connection, pass that on
    // by closing without close_notify. Otherwise send no end, so that the message does not look complete.
    if (self->framing == HTTP1_UNTIL_CLOSE && (!unconfirmed || self->transport->tls))
        transport_end_output(self->transport, !unconfirmed);
    else if (unconfirmed || self->unsent)
        return;
    if (self->framing == HTTP1_CHUNKED) {
        buffer_put(&self->transport->out, SLICE("0\r\n"));
        http1_write_fields(trailers ? trailers : &HTTP_HEAD_EMPTY, &self->transport->out);
    }
    self->end_sent = true;
}

static bool hang_up(stream *base) {
    http1_stream *self = from_stream(base);
    self->closes = true;
    transport_end_output(self->transport, true);
    wake_owner(self);
    return true;
}

static void release(stream *base) {
    base->user = NULL;
    wake_owner(from_stream(base));
}

void http1_stream_init(http1_stream *self, transport *wire, bool faces_client) {
    static const stream_methods methods = {peek,      consume,   peer,     is_closing, has_room,
                                           send_head, send_data, send_end, hang_up,    release};
    *self = (http1_stream){.stream = {.methods = &methods},
                           .transport = wire,
                           .faces_client = faces_client,
                           .received = HTTP_HEAD_EMPTY,
                           .method = "GET"};
}

bool http1_stream_recycle(http1_stream *self) {
    if (!self->in_body || self->body.state != BODY_DONE || !self->end_sent || self->closes ||
        self->transport->output_broken)
        return false;
    http1_stream_free(self);
    http1_stream_init(self, self->transport, self->faces_client);
    self->stream.reused = true;
    return true;
}

bool http1_stream_end_output(http1_stream *self) {
    if (self->framing == HTTP1_UNTIL_CLOSE && !self->end_sent) {
        transport_spoil(self->transport);
        return false;
    }
    transport_end_output(self->transport, self->end_sent || !self->head_sent);
    return true;
}

void http1_stream_free(http1_stream *self) {
    http_head_free(&self->received);
}
