#include "proxy/worker/stages/message_queue.h"

enum { PIECE = 16 << 10 };

status message_queue_take(message_queue *self, stage_piece *piece) {
    buffer_put(&self->unread, slice_take(&piece->in, piece->in.length));
    return buffer_status(&self->unread);
}

void message_queue_rest(message_queue *self) {
    if (self->outgoing_sent && self->outgoing_sent == buffer_length(&self->outgoing)) {
        buffer_free(&self->outgoing);
        self->outgoing_sent = 0;
    }
}

// One message at a time, so that many small ones cannot swell into a long queue.
static status gather(message_queue *self, refusal *why) {
    slice input = buffer_view(&self->unread);
    while (input.length && !self->gatherer.is_whole && !buffer_length(&self->outgoing) &&
           !self->outgoing.failed) {
        status result = websocket_gather(&self->gatherer, &input, MEMORY_HOLD_MAX, &self->outgoing);
        if (result == STATUS_TOO_LARGE || result == STATUS_INVALID)
            return refusal_set(why,
                               result == STATUS_INVALID ? REASON_MALFORMED_REQUEST : REASON_BODY_TOO_LARGE,
                               "%s", status_message());
        TRY(result);
    }
    buffer_consume(&self->unread, buffer_length(&self->unread) - input.length);
    buffer_trim(&self->unread);
    return STATUS_OK;
}

status message_queue_give(message_queue *self, message_handler *handle, void *state, stage_context *context,
                          stage_piece *piece, refusal *why) {
    message_queue_rest(self);
    if (!buffer_length(&self->unread) && !buffer_length(&self->outgoing) && !self->gatherer.is_whole)
        return STATUS_WAITING;
    TRY(gather(self, why));
    if (self->gatherer.is_whole) {
        bool is_dropped = false;
        status result = handle(state, context, &self->gatherer.message, &is_dropped, why);
        context->holds_input = result == STATUS_WAITING;
        TRY(result);
        websocket_release(&self->gatherer, is_dropped ? NULL : &self->outgoing);
    }
    piece->out = slice_head(slice_after(buffer_view(&self->outgoing), self->outgoing_sent), PIECE);
    self->outgoing_sent += piece->out.length;
    piece->has_more = !piece->out.length || self->outgoing_sent < buffer_length(&self->outgoing);
    return buffer_status(&self->outgoing);
}

void message_queue_weigh(const message_queue *self, stage_usage *usage) {
    usage->request_bytes += buffer_length(&self->outgoing) + buffer_length(&self->gatherer.message);
    usage->is_gathering |= buffer_length(&self->gatherer.message) > 0;
}

void message_queue_free(message_queue *self) {
    buffer_free(&self->unread);
    buffer_free(&self->gatherer.message);
    buffer_free(&self->outgoing);
}
