#include "proxy/wire/websocket.h"

#include "base/pack.h"

enum {
    FINAL = 0x80,
    RESERVED = 0x70,
    OPCODE = 0x0f,
    MASKED = 0x80,
    LENGTH = 0x7f,
    LENGTH_IN_2 = 126,
    LENGTH_IN_8 = 127
};

static size_t length_width(const websocket_reader *self) {
    unsigned length = self->header[1] & LENGTH;
    return length == LENGTH_IN_8 ? 8 : length == LENGTH_IN_2 ? 2 : 0;
}

static size_t header_size(const websocket_reader *self) {
    return self->header_length < 2 ? 2 : 2 + length_width(self) + (self->header[1] & MASKED ? 4 : 0);
}

static status check_header(const websocket_reader *self) {
    // RFC 6455, 5.2. A reserved bit may mark a compressed frame, which could not be searched.
    if (self->header[0] & RESERVED)
        return failure(STATUS_INVALID, "a WebSocket frame uses an extension that was not agreed");
    if ((self->opcode & 7) > 2 || self->remaining > INT64_MAX)
        return failure(STATUS_INVALID, "a WebSocket frame has an unknown type or an impossible length");
    if (((self->header[1] & MASKED) != 0) != self->masked) // RFC 6455, 5.1
        return failure(STATUS_INVALID, "a client's WebSocket frames must be masked, and a server's must not");
    if (websocket_is_control(self->opcode)) // RFC 6455, 5.5
        return self->final && self->remaining <= WEBSOCKET_CONTROL_MAX
                   ? STATUS_OK
                   : failure(STATUS_INVALID, "a WebSocket control frame is split or too long");
    if ((self->opcode == WEBSOCKET_CONTINUATION) != self->in_message) // RFC 6455, 5.4
        return failure(STATUS_INVALID, "the fragments of a WebSocket message are out of order");
    return STATUS_OK;
}

status websocket_read_header(websocket_reader *self, slice *input) {
    while (self->header_length < header_size(self)) {
        if (!input->length)
            return STATUS_WAITING;
        self->header[self->header_length++] = (uint8_t)slice_take(input, 1).data[0];
    }
    self->header_length = 0;
    self->final = self->header[0] & FINAL;
    self->opcode = self->header[0] & OPCODE;
    size_t width = length_width(self);
    self->remaining = width ? unpack_number(&(unpacker){.rest = slice_bytes(self->header + 2, width)}, width)
                            : self->header[1] & LENGTH;
    TRY(check_header(self));
    self->length = self->remaining;
    if (self->masked)
        bytes_copy(&self->mask, sizeof self->mask, slice_bytes(self->header + 2 + width, sizeof self->mask));
    self->in_frame = true;
    if (!websocket_is_control(self->opcode))
        self->in_message = !self->final;
    return STATUS_OK;
}

slice websocket_read_payload(websocket_reader *self, slice *input) {
    slice payload = slice_take(input, self->remaining);
    self->remaining -= payload.length;
    self->in_frame = self->remaining > 0;
    return payload;
}

static void write_header(bool final, uint8_t opcode, unsigned masked, uint64_t length, buffer *out) {
    size_t width = length > UINT16_MAX ? 8 : length >= LENGTH_IN_2 ? 2 : 0;
    pack_number(out, 1, (final ? FINAL : 0U) | opcode);
    pack_number(out, 1, masked | (width == 8 ? LENGTH_IN_8 : width ? LENGTH_IN_2 : length));
    if (width)
        pack_number(out, width, length);
}

void websocket_write_header(bool final, uint8_t opcode, uint64_t length, buffer *out) {
    write_header(final, opcode, 0, length, out);
}

void websocket_write_masked_header(bool final, uint8_t opcode, uint64_t length, websocket_mask mask,
                                   buffer *out) {
    write_header(final, opcode, MASKED, length, out);
    buffer_put(out, slice_bytes(&mask, sizeof mask));
}

void websocket_put_masked(slice payload, websocket_mask mask, uint64_t offset, buffer *out) {
    char *room = payload.length ? buffer_reserve(out, payload.length) : NULL;
    if (!room)
        return;
    for (size_t i = 0; i < payload.length; i++)
        room[i] = (char)(payload.data[i] ^ mask.bytes[(offset + i) % sizeof mask]);
    buffer_commit(out, payload.length);
}
