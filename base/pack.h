// Big-endian numbers and length-prefixed bytes: how TLS, SOCKS and stile's own messages are laid out.
//
// A read past the end marks the reader as failed and gives zero or nothing. Read freely, then check once.
#pragma once

#include "base/buffer.h"

typedef struct {
    slice rest;
    bool failed;
} unpacker;

// `width` is 1 to 8 bytes.
void pack_number(buffer *out, size_t width, uint64_t number);
// Four bytes of length, then the bytes.
void pack_slice(buffer *out, slice bytes);

// As a slice, with its NUL.
void pack_text(buffer *out, const char *text);

uint64_t unpack_number(unpacker *self, size_t width);
slice unpack_bytes(unpacker *self, size_t count);
// A length of `width` bytes, then that many bytes.
slice unpack_counted(unpacker *self, size_t width);
// The inverse of pack_slice.
slice unpack_slice(unpacker *self);
// The inverse of pack_text. It points into the bytes.
const char *unpack_text(unpacker *self);
// Whether everything was read, and no more.
MUST_USE bool unpack_is_done(const unpacker *self);
