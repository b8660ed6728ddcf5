// A request's body that must be edited or hashed is gathered whole before its origin is looked up.
#include "proxy/worker/request/exchange_state.h"

enum { EVENTS_PER_TURN = 256, PIECE = 16 << 10 };

// Each step may change `held_body` and the head. It is signed after them all. If one gives
// STATUS_WAITING, all are called again when the task next wakes.
static status edit_held_body(exchange *self, refusal *why) {
    TRY(exchange_edit_places(self, why));
    return buffer_status(&self->held_body);
}

// RFC 9110, 10.1.1. The origin cannot be asked, since it hears nothing until the body is here.
status exchange_invite_body(exchange *self) {
    const http_field *expect = http_head_find(&self->request, "expect");
    if (!expect || !slice_list_has(expect->value, SLICE("100-continue")))
        return STATUS_OK;
    http_head_remove(&self->request, "expect");
    http_head go_on = HTTP_HEAD_EMPTY;
    go_on.status = 100;
    go_on.reason = SLICE("Continue");
    return self->client->methods->send_head(self->client, &go_on);
}

static void restart_clock(exchange *self) {
    task_set_deadline(&self->task, access_settings(&self->access)->idle_timeout);
}

status exchange_begin_holding(exchange *self, refusal *why) {
    self->phase = EXCHANGE_HOLDING;
    restart_clock(self);
    self->held_body.ceiling = MEMORY_HOLD_MAX;
    if (self->request.length != HTTP_NO_LENGTH)
        TRY(exchange_limit_hold(self->request.length, why));
    return exchange_invite_body(self);
}

// The end is left in the client's stream, where the relay finds it with its trailers.
static status gather(exchange *self, stream_event *event, refusal *why) {
    for (int moved = 0; moved < EVENTS_PER_TURN; moved++) {
        TRY(exchange_await_request_memory(self));
        status result = exchange_peek_request(self, event, why);
        if (result == STATUS_WAITING && task_is_overdue(&self->task))
            return refusal_set(why, REASON_CLIENT_TIMEOUT,
                               "no more of its body came for the whole of `timeout idle`");
        if (result || event->kind == EVENT_END)
            return result;
        TRY(exchange_limit_hold(buffer_length(&self->held_body) + event->data.length, why));
        buffer_put(&self->held_body, event->data);
        TRY(buffer_status(&self->held_body));
        exchange_consume_request(self);
        self->has_moved = true;
        restart_clock(self);
    }
    task_wake(&self->task);
    return STATUS_WAITING;
}

status exchange_hold(exchange *self, refusal *why) {
    stream_event end;
    TRY(gather(self, &end, why));
    bool has_trailers = end.head->field_count > 0;
    TRY(edit_held_body(self, why));
    size_t length = buffer_length(&self->held_body);
    self->request.has_body |= length > 0;
    // In HTTP/1, only a body of no stated length can have trailers.
    if (self->request.has_body && !(has_trailers && self->request.length == HTTP_NO_LENGTH))
        self->request.length = length;
    TRY(exchange_sign(self, why));
    self->phase = EXCHANGE_CONNECTING;
    task_set_deadline(&self->task, access_settings(&self->access)->connect_timeout);
    return STATUS_OK;
}

static void empty_held(exchange *self) {
    self->held_sent = 0;
    buffer_free(&self->held_body);
    self->held_body.ceiling = 0; // a WebSocket message comes with a header
}

bool exchange_send_held(exchange *self) {
    slice piece = slice_head(slice_after(buffer_view(&self->held_body), self->held_sent), PIECE);
    if (!piece.length)
        return false;
    self->origin->methods->send_data(self->origin, piece);
    self->held_sent += piece.length;
    self->access.record.bytes_up += piece.length;
    if (self->held_sent < buffer_length(&self->held_body))
        return true;
    self->can_resend &= self->held_sent <= HOLD_SMALL || !memory_is_short();
    if (!self->can_resend)
        empty_held(self);
    exchange_note_memory(self); // before a WebSocket starts on its next message
    return true;
}

void exchange_drop_held(exchange *self) {
    empty_held(self);
    buffer_free(&self->message);
    buffer_free(&self->unedited);
}
