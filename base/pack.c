#include "base/pack.h"

void pack_number(buffer *out, size_t width, uint64_t number) {
    char bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(number >> (56 - 8 * i));
    buffer_put(out, slice_after((slice){bytes, sizeof bytes}, sizeof bytes - width));
}

void pack_slice(buffer *out, slice bytes) {
    pack_number(out, 4, bytes.length);
    buffer_put(out, bytes);
}

slice unpack_bytes(unpacker *self, size_t count) {
    self->failed |= count > self->rest.length;
    return self->failed ? SLICE("") : slice_take(&self->rest, count);
}

uint64_t unpack_number(unpacker *self, size_t width) {
    slice bytes = unpack_bytes(self, width);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.length; i++)
        number = number << 8 | (uint8_t)bytes.data[i];
    return number;
}

slice unpack_counted(unpacker *self, size_t width) {
    return unpack_bytes(self, unpack_number(self, width));
}

slice unpack_slice(unpacker *self) {
    return unpack_counted(self, 4);
}

bool unpack_is_done(const unpacker *self) {
    return !self->failed && self->rest.length == 0;
}

void pack_text(buffer *out, const char *text) {
    pack_slice(out, (slice){text, strlen(text) + 1});
}

const char *unpack_text(unpacker *self) {
    slice text = unpack_slice(self);
    self->failed |= !text.length || text.data[text.length - 1] != '\0';
    return self->failed ? "" : text.data;
}
