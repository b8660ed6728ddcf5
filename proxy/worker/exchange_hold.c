// A request's body that must be edited or hashed is gathered whole before its origin is looked up.
#include "proxy/worker/exchange_state.h"

enum { EVENTS_PER_TURN = 256, PIECE = 16 << 10 };

// Each step may change `held_body` and the head. It is signed after them all. If one gives
// STATUS_WAITING, all are called again when the task next wakes.
static status edit_held_body(exchange *self, refusal *why) {
    TRY(exchange_edit_places(self, why));
    return buffer_status(&self->held_body);
}

status exchange_charge(exchange *self, uint64_t size, refusal *why) {
    worker *owner = self->visit.worker;
    size_t others = owner->held_bytes - self->held_charge;
    if (size > HELD_BODY_MAX)
        return refusal_set(why, REASON_BODY_TOO_LARGE,
                           "its body must be read whole to take a secret or a signature, and is over %d MiB",
                           HELD_BODY_MAX >> 20);
    if (others + size > HELD_TOTAL_MAX)
        return refusal_set(why, REASON_BODY_TOO_LARGE,
                           "the bodies that are being held come to over %d MiB: send fewer at once",
                           HELD_TOTAL_MAX >> 20);
    self->held_charge = size;
    owner->held_bytes = others + size;
    return STATUS_OK;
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
    task_set_deadline(&self->task, visit_settings(&self->visit)->idle_timeout);
}

status exchange_begin_holding(exchange *self, refusal *why) {
    self->phase = EXCHANGE_HOLDING;
    restart_clock(self);
    // Only bytes that have come count towards the total, so a mere promise keeps no one else out.
    if (self->request.length != HTTP_NO_LENGTH && self->request.length > HELD_BODY_MAX)
        return exchange_charge(self, self->request.length, why);
    return exchange_invite_body(self);
}

// The end is left in the client's stream, where the relay finds it with its trailers.
static status gather(exchange *self, stream_event *event, refusal *why) {
    for (int moved = 0; moved < EVENTS_PER_TURN; moved++) {
        status result = exchange_peek_request(self, event, why);
        if (result == STATUS_WAITING && task_is_overdue(&self->task))
            return refusal_set(why, REASON_CLIENT_TIMEOUT,
                               "no more of its body came for the whole of `timeout idle`");
        if (result || event->kind == EVENT_END)
            return result;
        TRY(exchange_charge(self, buffer_length(&self->held_body) + event->data.length, why));
        buffer_put(&self->held_body, event->data);
        TRY(buffer_status(&self->held_body));
        exchange_consume_request(self);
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
    task_set_deadline(&self->task, visit_settings(&self->visit)->connect_timeout);
    return STATUS_OK;
}

// `kept` bytes are still held elsewhere.
static void empty_held(exchange *self, size_t kept) {
    self->visit.worker->held_bytes -= self->held_charge - kept;
    self->held_charge = kept;
    self->held_sent = 0;
    buffer_free(&self->held_body);
}

bool exchange_send_held(exchange *self) {
    slice piece = slice_head(slice_after(buffer_view(&self->held_body), self->held_sent), PIECE);
    if (!piece.length)
        return false;
    self->origin->methods->send_data(self->origin, piece);
    self->held_sent += piece.length;
    self->visit.record.bytes_up += piece.length;
    if (self->upgraded && self->held_sent == buffer_length(&self->held_body))
        empty_held(self, buffer_length(&self->message));
    return true;
}

void exchange_drop_held(exchange *self) {
    empty_held(self, 0);
    buffer_free(&self->message);
    buffer_free(&self->unedited);
}
