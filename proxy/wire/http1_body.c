#include "proxy/wire/http1_body.h"

#include "base/ascii.h"

enum { CHUNK_LINE_MAX = 1024, CHUNK_DIGITS_MAX = 16 };

http1_body http1_body_start(http1_framing framing, uint64_t length) {
    if (framing == HTTP1_NO_BODY || (framing == HTTP1_SIZED && length == 0))
        return (http1_body){.state = BODY_DONE, .framing = framing};
    return (http1_body){.state = framing == HTTP1_CHUNKED ? BODY_CHUNK_SIZE : BODY_DATA,
                        .framing = framing,
                        .remaining = framing == HTTP1_SIZED ? length : UINT64_MAX};
}

// Reads a chunk's size line (RFC 9112, 7.1). Chunk extensions are dropped.
static status read_chunk_size(http1_body *self, slice *input) {
    size_t end = slice_find_byte(slice_head(*input, CHUNK_LINE_MAX), '\n');
    if (end == SLICE_NOWHERE)
        return input->length < CHUNK_LINE_MAX ? STATUS_WAITING
                                              : failure(STATUS_INVALID, "a chunk's first line is too long");
    slice line = slice_take(input, end + 1);
    uint64_t size = 0;
    size_t digits = 0;
    while (digits < CHUNK_DIGITS_MAX && ascii_hex_value(line.data[digits]) >= 0)
        size = size << 4 | (uint64_t)ascii_hex_value(line.data[digits++]);
    if (digits == 0 || size > INT64_MAX || !slice_ends_with(line, SLICE("\r\n")))
        return failure(STATUS_INVALID, "a chunk has no valid size");
    slice extensions = slice_trim(slice_after(slice_head(line, line.length - 2), digits));
    if (extensions.length && (extensions.data[0] != ';' || !http_is_text(extensions)))
        return failure(STATUS_INVALID, "a chunk has no valid size");
    self->remaining = size;
    self->state = size ? BODY_DATA : BODY_TRAILERS;
    return STATUS_OK;
}

static status read_chunk_end(http1_body *self, slice *input) {
    if (!slice_starts_with(SLICE("\r\n"), slice_head(*input, 2)))
        return failure(STATUS_INVALID, "a chunk is longer than its size");
    if (!slice_skip(input, SLICE("\r\n")))
        return STATUS_WAITING;
    self->state = BODY_CHUNK_SIZE;
    return STATUS_OK;
}

static status read_trailers(http1_body *self, slice *input, http_head *trailers) {
    slice section = {0};
    TRY(http1_find_section(*input, &self->scanned, &section));
    TRY(http1_read_trailers(slice_take(input, section.length), trailers));
    self->state = BODY_DONE;
    return STATUS_OK;
}

status http1_body_peek(http1_body *self, slice *input, slice *data, http_head *trailers) {
    *data = SLICE("");
    if (self->state == BODY_CHUNK_END)
        TRY(read_chunk_end(self, input));
    if (self->state == BODY_CHUNK_SIZE)
        TRY(read_chunk_size(self, input));
    if (self->state == BODY_TRAILERS)
        TRY(read_trailers(self, input, trailers));
    if (self->state == BODY_DONE)
        return STATUS_OK;
    *data = slice_head(*input, self->remaining);
    return data->length ? STATUS_OK : STATUS_WAITING;
}

void http1_body_consume(http1_body *self, size_t count) {
    self->remaining -= count;
    if (count && self->remaining == 0)
        self->state = self->framing == HTTP1_CHUNKED ? BODY_CHUNK_END : BODY_DONE;
}
