#include "proxy/wire/websocket_message.h"

#include "base/random.h"

static bool is_gathering(const websocket_gatherer *self) {
    return self->opcode && !websocket_is_control(self->frames.opcode);
}

bool websocket_is_passing(const websocket_gatherer *self) {
    return self->frames.in_frame && !is_gathering(self);
}

static void begin_frame(websocket_gatherer *self, buffer *passed) {
    const websocket_reader *frame = &self->frames;
    if (frame->opcode == WEBSOCKET_TEXT || (frame->opcode == WEBSOCKET_BINARY && !self->passes_binary))
        self->opcode = frame->opcode;
    if (is_gathering(self))
        return;
    if (frame->masked)
        websocket_write_masked_header(frame->final, frame->opcode, frame->length, frame->mask, passed);
    else
        websocket_write_header(frame->final, frame->opcode, frame->length, passed);
}

status websocket_gather(websocket_gatherer *self, slice *input, size_t most, buffer *passed) {
    websocket_reader *frame = &self->frames;
    if (!frame->in_frame) {
        status result = websocket_read_header(frame, input);
        if (result)
            return result == STATUS_WAITING ? STATUS_OK : result;
        begin_frame(self, passed);
    }
    uint64_t offset = frame->length - frame->remaining;
    slice payload = websocket_read_payload(frame, input);
    if (!is_gathering(self)) {
        buffer_put(passed, payload);
        return STATUS_OK;
    }
    if (buffer_length(&self->message) + payload.length > most)
        return failure(STATUS_TOO_LARGE, "a WebSocket message must be read whole, and is over %zu MiB",
                       most >> 20);
    if (frame->masked)
        websocket_put_masked(payload, frame->mask, offset, &self->message);
    else
        buffer_put(&self->message, payload);
    self->is_whole = frame->final && !frame->in_frame;
    return buffer_status(&self->message);
}

// A client's message leaves under a mask that the client does not know (RFC 6455, 10.3).
void websocket_release(websocket_gatherer *self, buffer *out) {
    slice message = buffer_view(&self->message);
    if (out && self->frames.masked) {
        websocket_mask mask;
        random_fill(&mask, sizeof mask);
        websocket_write_masked_header(true, self->opcode, message.length, mask, out);
        websocket_put_masked(message, mask, 0, out);
    } else if (out) {
        websocket_write_header(true, self->opcode, message.length, out);
        buffer_put(out, message);
    }
    buffer_free(&self->message);
    self->opcode = 0;
    self->is_whole = false;
}
