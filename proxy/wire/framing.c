#include "proxy/wire/framing.h"

#include "base/encoding.h"

typedef struct framed_type {
    const char *name; // without any suffix, such as +proto
    // A frame starts with this many bytes, of which the last four are its length. With 0, a frame is a line.
    unsigned prefix_size;
    uint8_t first_bits; // that its first byte may have. No printable character has only those.
    bool counts_prefix, is_base64;
} framed_type;

static const framed_type types[] = {
    {.name = "application/grpc", .prefix_size = 5, .first_bits = 0x01},
    {.name = "application/grpc-web", .prefix_size = 5, .first_bits = 0x81},
    {.name = "application/grpc-web-text", .prefix_size = 5, .first_bits = 0x81, .is_base64 = true},
    {.name = "application/connect", .prefix_size = 5, .first_bits = 0x03},
    {.name = "application/vnd.amazon.eventstream",
     .prefix_size = 4,
     .first_bits = 0x01,
     .counts_prefix = true},
    {.name = "application/json-seq"},
    {.name = "application/jsonl"},
    {.name = "application/ndjson"},
    {.name = "application/x-ndjson"},
    {.name = "text/event-stream"},
    {.name = "text/plain"},
};

framing framing_of(const http_head *head) {
    const http_field *field = head->length == HTTP_NO_LENGTH ? http_head_find(head, "content-type") : NULL;
    slice name = field ? field->value : SLICE("");
    name = slice_cut(&name, ';');
    name = slice_trim(slice_cut(&name, '+'));
    for (size_t i = 0; i < COUNT(types); i++)
        if (slice_is_any_case(name, types[i].name))
            return (framing){.type = &types[i]};
    return (framing){0};
}

static bool read_prefix(framing *self, uint8_t byte) {
    const framed_type *type = self->type;
    if (self->prefix_length++ == 0 && (byte & ~type->first_bits))
        return false;
    self->remaining = self->remaining << 8 | byte;
    if (self->prefix_length < type->prefix_size || !type->counts_prefix)
        return true;
    return !__builtin_sub_overflow(self->remaining, type->prefix_size, &self->remaining);
}

static bool read_frames(framing *self, slice bytes) {
    while (bytes.length) {
        if (self->prefix_length == self->type->prefix_size)
            self->remaining -= (uint32_t)slice_take(&bytes, self->remaining).length;
        else if (!read_prefix(self, (uint8_t)slice_take(&bytes, 1).data[0]))
            return false;
        self->is_at_end = self->prefix_length == self->type->prefix_size && !self->remaining;
        if (self->is_at_end) {
            self->prefix_length = 0;
            self->has_ended_a_frame = true;
        }
    }
    return true;
}

// gRPC-Web pads each piece that it flushes, so padding can end any group of four.
static bool read_base64(framing *self, slice text) {
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\r' || text.data[i] == '\n')
            continue;
        int digit = text.data[i] == '=' ? 0 : base64_digit_value(text.data[i]);
        self->padding_count += text.data[i] == '=';
        if (digit < 0 || self->padding_count > 2)
            return false;
        self->digits = self->digits << 6 | (uint32_t)digit;
        if (++self->digit_count < 4)
            continue;
        uint8_t group[] = {(uint8_t)(self->digits >> 16), (uint8_t)(self->digits >> 8),
                           (uint8_t)self->digits};
        if (!read_frames(self, slice_bytes(group, sizeof group - self->padding_count)))
            return false;
        self->digit_count = self->padding_count = 0;
    }
    return true;
}

status framing_read(framing *self, slice bytes) {
    if (!self->type || !bytes.length)
        return STATUS_OK;
    if (!self->type->prefix_size) {
        self->is_at_end = bytes.data[bytes.length - 1] == '\n';
        return STATUS_OK;
    }
    if (self->type->is_base64 ? read_base64(self, bytes) : read_frames(self, bytes))
        return STATUS_OK;
    // The body has stopped following its framing. If bytes were already released at the end of a frame, these
    // could be the rest of a secret, so the body fails.
    if (self->has_ended_a_frame)
        return failure(STATUS_INVALID, "the body is not %s, though its Content-Type says so",
                       self->type->name);
    *self = (framing){0};
    return STATUS_OK;
}

bool framing_is_at_end(const framing *self) {
    return self->is_at_end && !self->digit_count;
}
