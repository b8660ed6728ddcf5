#include "proxy/exchange/frame_filter.h"

#include "vault/scan.h"

enum { STEP = 64 << 10 };

static void put_data_header(frame_filter *self, bool final, uint64_t length) {
    websocket_write_header(final, self->next_opcode, length, &self->out);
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
    if (frame->final)
        put_data_header(self, true, redactor_held(&self->redactor) + frame->remaining);
}

static status pass_data(frame_filter *self, slice payload) {
    while (payload.length) {
        slice safe = {0};
        TRY(redactor_next(&self->redactor, &payload, &safe));
        if (safe.length && !self->reader.final)
            put_data_header(self, false, safe.length);
        buffer_put(&self->out, safe);
    }
    if (self->reader.in_frame || !self->reader.final)
        return STATUS_OK;
    const needle_set *needles = self->redactor.needles;
    buffer_put(&self->out, redactor_finish(&self->redactor));
    redactor_free(&self->redactor);
    self->redactor = (redactor){.needles = needles};
    return STATUS_OK;
}

// A ping, a pong or the reason for a close can echo a key as well as a message can.
static status pass_control(frame_filter *self, slice payload) {
    buffer_put(&self->control, payload);
    TRY(buffer_status(&self->control));
    if (self->reader.in_frame)
        return STATUS_OK;
    CLEANUP(buffer_free) buffer storage = {0};
    TRY(scan_redact(self->redactor.needles, buffer_view(&self->control), &storage, &payload));
    websocket_write_header(true, self->reader.opcode, payload.length, &self->out);
    buffer_put(&self->out, payload);
    buffer_free(&self->control);
    return STATUS_OK;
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
        slice payload = websocket_read_payload(&self->reader, &step);
        TRY(websocket_is_control(self->reader.opcode) ? pass_control(self, payload)
                                                      : pass_data(self, payload));
    }
    *out = buffer_view(&self->out);
    return buffer_status(&self->out);
}

void frame_filter_free(frame_filter *self) {
    redactor_free(&self->redactor);
    buffer_free(&self->control);
    buffer_free(&self->out);
}
