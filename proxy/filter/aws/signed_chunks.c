#include "proxy/filter/aws/signed_chunks.h"

#include "base/ascii.h"

#define LINE_END "\r\n"
#define TRAILER_SIGNATURE "x-amz-trailer-signature:"

enum { CHUNK_LINE_MAX = 128, TAIL_MAX = 4096 };

static status malformed(const char *part) {
    return failure(STATUS_INVALID, "its aws-chunked body has a malformed %s", part);
}

// "400;chunk-signature=...". Leaves in `line` what precedes the signature.
static status read_line(signed_chunks *self) {
    slice rest = buffer_view(&self->line), digits = slice_cut(&rest, ';');
    if (!digits.length || !slice_skip(&rest, SLICE("chunk-signature=")) ||
        !slice_is(slice_after(rest, SIGV4_HEX_LENGTH), LINE_END))
        return malformed("chunk header");
    self->size = 0;
    for (size_t i = 0; i < digits.length; i++) {
        int digit = ascii_hex_value(digits.data[i]);
        if (digit < 0)
            return malformed("chunk size");
        self->size = self->size * 16 + (size_t)digit;
        if (self->size > SIGNED_CHUNK_MAX)
            return failure(STATUS_INVALID, "its aws-chunked body has a chunk of over %d MiB",
                           SIGNED_CHUNK_MAX >> 20);
    }
    buffer_truncate(&self->line, buffer_length(&self->line) - rest.length);
    return STATUS_OK;
}

static status release_chunk(signed_chunks *self, sigv4 *signer) {
    TRY(sigv4_sign_chunk(signer, slice_head(buffer_view(&self->held), self->size)));
    buffer_printf(&self->out, "%s%s" LINE_END, buffer_text(&self->line), signer->signature);
    buffer_put(&self->out, buffer_view(&self->held));
    buffer_clear(&self->line);
    buffer_clear(&self->held);
    self->at = self->size ? CHUNKS_AT_LINE : CHUNKS_AT_TAIL;
    return buffer_status(&self->out);
}

static status take_line(signed_chunks *self, sigv4 *signer, slice *in) {
    size_t end = slice_find_byte(*in, '\n');
    slice piece = slice_take(in, end == SLICE_NOWHERE ? end : end + 1);
    if (buffer_length(&self->line) + piece.length > CHUNK_LINE_MAX)
        return malformed("chunk header");
    buffer_put(&self->line, piece);
    TRY(buffer_status(&self->line));
    if (end == SLICE_NOWHERE)
        return STATUS_OK;
    TRY(read_line(self));
    self->at = CHUNKS_AT_DATA;
    return self->size ? STATUS_OK : release_chunk(self, signer);
}

static status take_data(signed_chunks *self, sigv4 *signer, slice *in) {
    size_t whole = self->size + strlen(LINE_END);
    buffer_put(&self->held, slice_take(in, whole - buffer_length(&self->held)));
    TRY(buffer_status(&self->held));
    if (buffer_length(&self->held) < whole)
        return STATUS_OK;
    return slice_ends_with(buffer_view(&self->held), SLICE(LINE_END)) ? release_chunk(self, signer)
                                                                      : malformed("chunk");
}

static status take_tail(signed_chunks *self, slice *in) {
    if (buffer_length(&self->held) + in->length > TAIL_MAX)
        return malformed("ending");
    buffer_put(&self->held, slice_take(in, in->length));
    return buffer_status(&self->held);
}

status signed_chunks_next(signed_chunks *self, sigv4 *signer, slice *in, slice *out) {
    buffer_clear(&self->out);
    TRY(self->at == CHUNKS_AT_LINE   ? take_line(self, signer, in)
        : self->at == CHUNKS_AT_DATA ? take_data(self, signer, in)
                                     : take_tail(self, in));
    *out = buffer_view(&self->out);
    return STATUS_OK;
}

// Clients differ in the line ends and blank lines that they put among trailers.
static status sign_trailers(sigv4 *signer, slice trailers) {
    CLEANUP(buffer_free) buffer lines = {0};
    while (trailers.length) {
        slice value = slice_cut(&trailers, '\n');
        value = slice_cut(&value, '\r');
        slice name = slice_cut(&value, ':');
        if (!name.length)
            continue;
        for (size_t i = 0; i < name.length; i++)
            buffer_put_byte(&lines, ascii_lower(name.data[i]));
        buffer_printf(&lines, ":%.*s\n", SLICE_ARGS(slice_trim(value)));
    }
    TRY(buffer_status(&lines));
    return sigv4_sign_trailers(signer, buffer_view(&lines));
}

status signed_chunks_finish(signed_chunks *self, sigv4 *signer, slice *out) {
    slice tail = buffer_view(&self->held);
    if (self->at != CHUNKS_AT_TAIL)
        return failure(STATUS_INVALID, "its aws-chunked body ends before its last chunk");
    buffer_clear(&self->out);
    if (self->has_trailers) {
        slice trailers = slice_take(&tail, slice_find(tail, SLICE(TRAILER_SIGNATURE)));
        if (!slice_skip(&tail, SLICE(TRAILER_SIGNATURE)) ||
            slice_take(&tail, SIGV4_HEX_LENGTH).length != SIGV4_HEX_LENGTH)
            return malformed("trailer signature");
        TRY(sign_trailers(signer, trailers));
        buffer_put(&self->out, trailers);
        buffer_printf(&self->out, TRAILER_SIGNATURE "%s", signer->signature);
    }
    if (!slice_is(tail, LINE_END) && !slice_is(tail, LINE_END LINE_END))
        return malformed("ending");
    buffer_put(&self->out, tail);
    *out = buffer_view(&self->out);
    return buffer_status(&self->out);
}

void signed_chunks_free(signed_chunks *self) {
    buffer_free(&self->line);
    buffer_free(&self->held);
    buffer_free(&self->out);
}
