#include "proxy/filter/redact/frame_filter.h"

#include "base/random.h"

enum { STEP = 64 << 10 };

// A client's frames leave under a mask that it does not know (RFC 6455, 10.3).
static void put_header(frame_filter *self, bool final, uint8_t opcode, uint64_t length) {
    self->written = 0;
    if (!self->reader.masked) {
        websocket_write_header(final, opcode, length, &self->out);
        return;
    }
    random_fill(&self->mask, sizeof self->mask);
    websocket_write_masked_header(final, opcode, length, self->mask, &self->out);
}

static void put_payload(frame_filter *self, slice payload) {
    if (self->reader.masked)
        websocket_put_masked(payload, self->mask, self->written, &self->out);
    else
        buffer_put(&self->out, payload);
    self->written += payload.length;
}

static void put_data_header(frame_filter *self, bool final, uint64_t length) {
    put_header(self, final, self->next_opcode, length);
    self->next_opcode = WEBSOCKET_CONTINUATION;
}

// Redaction keeps lengths, so the size of a message's last frame is known at once, and a message of one frame
// leaves as one. Earlier fragments leave in whatever pieces are safe.
static void begin_frame(frame_filter *self) {
    const websocket_reader *frame = &self->reader;
    if (websocket_is_control(frame->opcode))
        return;
    if (frame->opcode != WEBSOCKET_CONTINUATION)
        self->next_opcode = frame->opcode;
    self->is_last_fragment = frame->final;
    if (frame->final)
        put_data_header(self, true, stream_redactor_held(&self->stream_redactor) + frame->remaining);
}

static void put_data(frame_filter *self, slice safe) {
    if (safe.length && !self->is_last_fragment)
        put_data_header(self, false, safe.length);
    put_payload(self, safe);
}

static status pass_data(frame_filter *self, slice payload) {
    slice safe = {0};
    while (payload.length) {
        TRY(stream_redactor_next(&self->stream_redactor, &payload, &safe));
        put_data(self, safe);
    }
    if (self->reader.in_frame || !self->reader.final)
        return STATUS_OK;
    TRY(stream_redactor_finish(&self->stream_redactor, &safe));
    put_payload(self, safe);
    stream_redactor_free(&self->stream_redactor);
    return STATUS_OK;
}

// A ping, a pong or the reason for a close can carry a key as well as a message can.
static status pass_control(frame_filter *self, slice payload) {
    buffer_put(&self->control, payload);
    TRY(buffer_status(&self->control));
    if (self->reader.in_frame)
        return STATUS_OK;
    CLEANUP(stream_redactor_free) stream_redactor own = stream_redactor_like(&self->stream_redactor);
    slice safe = {0};
    payload = buffer_view(&self->control);
    put_header(self, true, self->reader.opcode, payload.length);
    for (; payload.length; put_payload(self, safe))
        TRY(stream_redactor_next(&own, &payload, &safe));
    TRY(stream_redactor_finish(&own, &safe));
    put_payload(self, safe);
    buffer_free(&self->control);
    return STATUS_OK;
}

static status take_payload(frame_filter *self, slice *in, slice *out) {
    uint64_t offset = self->reader.length - self->reader.remaining;
    *out = websocket_read_payload(&self->reader, in);
    if (!self->reader.masked)
        return STATUS_OK;
    buffer_clear(&self->unmasked);
    websocket_put_masked(*out, self->reader.mask, offset, &self->unmasked);
    *out = buffer_view(&self->unmasked);
    return buffer_status(&self->unmasked);
}

status frame_filter_next(frame_filter *self, slice *in, slice *out) {
    buffer_clear(&self->out);
    for (slice step = slice_take(in, STEP); step.length;) {
        if (!self->reader.in_frame) {
            status result = websocket_read_header(&self->reader, &step);
            if (result == STATUS_WAITING)
                break;
            TRY(result);
            begin_frame(self);
        }
        slice payload;
        TRY(take_payload(self, &step, &payload));
        TRY(websocket_is_control(self->reader.opcode) ? pass_control(self, payload)
                                                      : pass_data(self, payload));
    }
    *out = buffer_view(&self->out);
    return buffer_status(&self->out);
}

status frame_filter_pause(frame_filter *self, slice *out) {
    buffer_clear(&self->out);
    slice safe;
    TRY(stream_redactor_pause(&self->stream_redactor, &safe));
    put_data(self, safe);
    *out = buffer_view(&self->out);
    return buffer_status(&self->out);
}

void frame_filter_shrink(frame_filter *self) {
    stream_redactor_shrink(&self->stream_redactor);
    buffer_free(&self->unmasked);
    buffer_free(&self->out);
}

void frame_filter_free(frame_filter *self) {
    stream_redactor_free(&self->stream_redactor);
    buffer_free(&self->unmasked);
    buffer_free(&self->control);
    buffer_free(&self->out);
}
