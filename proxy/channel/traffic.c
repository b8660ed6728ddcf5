#include "proxy/channel/traffic.h"

enum { TEXT_MAX = 2048 };

static const size_t texts[] = {
    offsetof(traffic, client),  offsetof(traffic, host),        offsetof(traffic, address),
    offsetof(traffic, reason),  offsetof(traffic, detail),      offsetof(traffic, fix),
    offsetof(traffic, rule),    offsetof(traffic, source),      offsetof(traffic, method),
    offsetof(traffic, path),    offsetof(traffic, secrets),     offsetof(traffic, found),
    offsetof(traffic, guarded), offsetof(traffic, lasting_fix), offsetof(traffic, actions),
};

void traffic_pack(const traffic *self, buffer *out) {
    pack_number(out, 1, self->kind);
    pack_number(out, 1, (unsigned)(self->open | self->allowed << 1 | self->quiet << 2));
    pack_number(out, 8, self->id);
    pack_number(out, 6, (uint64_t)self->started);
    pack_number(out, 6, (uint64_t)self->duration);
    pack_number(out, 2, self->port);
    pack_number(out, 2, self->status);
    pack_number(out, 8, self->bytes_up);
    pack_number(out, 8, self->bytes_down);
    for (size_t i = 0; i < COUNT(texts); i++)
        pack_slice(out, slice_head(*(const slice *)(const void *)((const char *)self + texts[i]), TEXT_MAX));
}

status traffic_unpack(unpacker *from, traffic *out) {
    uint64_t kind = unpack_number(from, 1);
    uint64_t flags = unpack_number(from, 1);
    out->kind = (traffic_kind)kind;
    out->open = flags & 1;
    out->allowed = flags & 2;
    out->quiet = flags & 4;
    // jansson, like most readers of the log, holds no more than 63 bits.
    out->id = unpack_number(from, 8) & INT64_MAX;
    out->started = (milliseconds)unpack_number(from, 6);
    out->duration = (milliseconds)unpack_number(from, 6);
    out->port = (uint16_t)unpack_number(from, 2);
    out->status = (uint16_t)unpack_number(from, 2);
    out->bytes_up = unpack_number(from, 8) & INT64_MAX;
    out->bytes_down = unpack_number(from, 8) & INT64_MAX;
    for (size_t i = 0; i < COUNT(texts); i++) {
        slice text = unpack_slice(from);
        from->failed |= text.length > TEXT_MAX;
        *(slice *)(void *)((char *)out + texts[i]) = text;
    }
    if (from->failed || kind >= TRAFFIC_KINDS)
        return failure(STATUS_INVALID, "a malformed traffic record");
    return STATUS_OK;
}
