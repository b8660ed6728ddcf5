#include "proxy/filter/redact/coding.h"

#include "base/library.h"
#include "proxy/filter/archive/inflater.h"

#include <brotli/decode.h>
#include <malloc.h>
#include <zstd.h>

// clang-format off
#define BROTLI_FUNCTIONS(X) \
    X(BrotliDecoderCreateInstance) X(BrotliDecoderDecompressStream) X(BrotliDecoderDestroyInstance)
#define ZSTD_FUNCTIONS(X) \
    X(ZSTD_DCtx_setParameter) X(ZSTD_createDCtx) X(ZSTD_decompressStream) X(ZSTD_freeDCtx) \
    X(ZSTD_getErrorName) X(ZSTD_isError) X(ZSTD_sizeof_DCtx)
// clang-format on
static LIBRARY_TABLE(brotli_functions, BROTLI_FUNCTIONS) brotli;
static LIBRARY_TABLE(zstd_functions, ZSTD_FUNCTIONS) zstd;

enum {
    OUTPUT_MAX = 32 << 10,
    ALLOWANCE_MAX = 64 << 20,
    ZLIB_DEFLATE = 8,
    ZSTD_WINDOW_BITS_MAX = 23, // RFC 9659
};

struct decoder {
    coding kind;
    bool has_begun, has_ended;
    bool was_full; // the library may have more to give without more input
    inflater *zlib;
    BrotliDecoderState *brotli;
    ZSTD_DCtx *zstd;
    size_t zstd_wanted, undecoded;
    size_t ratio_max, allowance;
    size_t brotli_size;
    uint64_t made;
    buffer output;
};

coding coding_named(slice name) {
    static const struct {
        const char *name;
        coding kind;
    } known[] = {{"identity", CODING_IDENTITY}, {"gzip", CODING_GZIP}, {"x-gzip", CODING_GZIP},
                 {"deflate", CODING_DEFLATE},   {"br", CODING_BROTLI}, {"zstd", CODING_ZSTD}};
    for (size_t i = 0; i < COUNT(known); i++)
        if (slice_is_any_case(name, known[i].name))
            return known[i].kind;
    return CODING_UNKNOWN;
}

status coding_load_libraries(void) {
    TRY(inflater_load_library());
    TRY(LIBRARY_LOAD(brotli, BROTLI_LIBRARY, BROTLI_FUNCTIONS));
    return LIBRARY_LOAD(zstd, ZSTD_LIBRARY, ZSTD_FUNCTIONS);
}

status decoder_new(coding kind, size_t ratio_max, decoder **out) {
    TRY(coding_load_libraries());
    *out = calloc(1, sizeof **out);
    if (!*out)
        return failure_memory();
    **out = (decoder){.kind = kind, .ratio_max = ratio_max, .allowance = ALLOWANCE_MAX};
    return STATUS_OK;
}

static status damaged(const char *detail) {
    return failure(STATUS_INVALID, "the compressed body cannot be read: %s", detail);
}

// Servers send "deflate" both with the zlib wrapper (RFC 1950) and without. No encoder starts a bare stream
// with the byte that starts a wrapper.
static deflate_wrapper wrapper_of(coding kind, uint8_t first) {
    if (kind == CODING_GZIP)
        return WRAPPED_IN_GZIP;
    return (first & 0x8f) == ZLIB_DEFLATE ? WRAPPED_IN_ZLIB : WRAPPED_IN_NOTHING;
}

static void *brotli_allocate(void *context, size_t size) {
    void *memory = malloc(size);
    ((decoder *)context)->brotli_size += malloc_usable_size(memory);
    return memory;
}

static void brotli_free(void *context, void *memory) {
    ((decoder *)context)->brotli_size -= malloc_usable_size(memory);
    free(memory);
}

static status begin(decoder *self, uint8_t first) {
    if (self->kind == CODING_BROTLI) {
        self->brotli = brotli.BrotliDecoderCreateInstance(brotli_allocate, brotli_free, self);
        self->has_begun = self->brotli != NULL;
    } else if (self->kind == CODING_ZSTD) {
        self->zstd = zstd.ZSTD_createDCtx();
        self->has_begun = self->zstd && !zstd.ZSTD_isError(zstd.ZSTD_DCtx_setParameter(
                                            self->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_BITS_MAX));
    } else {
        self->has_begun = inflater_begin(&self->zlib, wrapper_of(self->kind, first)) == STATUS_OK;
    }
    return self->has_begun ? STATUS_OK : failure_memory();
}

static status step_zlib(decoder *self, slice *in, char *room, size_t *made) {
    if (self->has_ended && self->kind != CODING_GZIP)
        return damaged("other bytes follow its end");
    if (self->has_ended)
        TRY(inflater_begin(&self->zlib, WRAPPED_IN_GZIP));
    *made = OUTPUT_MAX;
    status result = inflater_step(self->zlib, in, room, made);
    self->has_ended = inflater_has_ended(self->zlib);
    return result == STATUS_INVALID ? damaged(status_message()) : result;
}

static status step_brotli(decoder *self, slice *in, char *room, size_t *made) {
    if (self->has_ended)
        return damaged("other bytes follow its end");
    const uint8_t *next_in = (const uint8_t *)in->data;
    uint8_t *next_out = (uint8_t *)room;
    size_t left_in = in->length, left_out = OUTPUT_MAX;
    BrotliDecoderResult result =
        brotli.BrotliDecoderDecompressStream(self->brotli, &left_in, &next_in, &left_out, &next_out, NULL);
    *made = OUTPUT_MAX - left_out;
    slice_take(in, in->length - left_in);
    self->has_ended = result == BROTLI_DECODER_RESULT_SUCCESS;
    return result == BROTLI_DECODER_RESULT_ERROR ? damaged("it is not valid Brotli") : STATUS_OK;
}

// zstd swallows a whole block before it gives any of it. It is offered no more than the rest of one block,
// and nothing while it still has output, so that output proves that all it has taken is decoded.
static status step_zstd(decoder *self, slice *in, char *room, size_t *made) {
    size_t offered = self->was_full ? 0 : size_min(in->length, size_max(self->zstd_wanted, 1));
    ZSTD_inBuffer input = {in->data, offered, 0};
    ZSTD_outBuffer output = {room, OUTPUT_MAX, 0};
    size_t wanted = zstd.ZSTD_decompressStream(self->zstd, &output, &input);
    *made = output.pos;
    if (zstd.ZSTD_isError(wanted))
        return damaged(zstd.ZSTD_getErrorName(wanted));
    slice_take(in, input.pos);
    self->zstd_wanted = wanted;
    self->has_ended = wanted == 0;
    self->undecoded = output.pos || self->has_ended ? 0 : self->undecoded + input.pos;
    return STATUS_OK;
}

static status step(decoder *self, slice *in, char *room, size_t *made) {
    if (!self->has_begun)
        TRY(begin(self, (uint8_t)in->data[0]));
    if (self->kind == CODING_BROTLI)
        return step_brotli(self, in, room, made);
    return self->kind == CODING_ZSTD ? step_zstd(self, in, room, made) : step_zlib(self, in, room, made);
}

// Limits the ratio of output to input: each byte taken adds to an allowance for output, up to ALLOWANCE_MAX.
static status spend_allowance(decoder *self, size_t taken, size_t made) {
    self->allowance = size_min(self->allowance + taken * self->ratio_max, ALLOWANCE_MAX);
    if (made > self->allowance)
        return failure(STATUS_TOO_LARGE, "the compressed body expands too far to be checked for secrets");
    self->allowance -= made;
    return STATUS_OK;
}

status decoder_next(decoder *self, slice *in, slice *out) {
    *out = SLICE("");
    while (out->length == 0 && (in->length || self->was_full)) {
        buffer_clear(&self->output);
        char *room = buffer_reserve(&self->output, OUTPUT_MAX);
        if (!room)
            return buffer_status(&self->output);
        size_t made = 0, offered = in->length;
        status result = step(self, in, room, &made);
        buffer_commit(&self->output, made); // so that it is wiped, even after a failure
        TRY(result);
        self->made += made;
        if (self->ratio_max)
            TRY(spend_allowance(self, offered - in->length, made));
        self->was_full = made == OUTPUT_MAX && !self->has_ended;
        *out = buffer_view(&self->output);
    }
    return STATUS_OK;
}

size_t decoder_undecoded(const decoder *self) {
    return self->undecoded;
}

// zstd allocates its whole window at once, and touches it only as it fills.
size_t decoder_window(const decoder *self) {
    if (self->kind == CODING_ZSTD)
        return sizeof *self + size_min(zstd.ZSTD_sizeof_DCtx(self->zstd), self->made);
    return self->kind == CODING_BROTLI ? sizeof *self + self->brotli_size : 0;
}

status decoder_finish(const decoder *self) {
    return self->has_begun && !self->has_ended ? damaged("it was cut short") : STATUS_OK;
}

void decoder_free(decoder *self) {
    if (!self)
        return;
    inflater_free(self->zlib);
    if (self->brotli)
        brotli.BrotliDecoderDestroyInstance(self->brotli);
    zstd.ZSTD_freeDCtx(self->zstd);
    buffer_free(&self->output);
    free(self);
}

coding coding_of(const http_head *head) {
    coding found = CODING_IDENTITY;
    for (size_t i = 0; i < head->field_count; i++) {
        if (!slice_is_any_case(head->fields[i].name, "content-encoding"))
            continue;
        for (slice items = head->fields[i].value; items.length;) {
            slice name = slice_trim(slice_cut(&items, ','));
            // AWS calls its framing a coding, though it hides nothing.
            coding kind =
                name.length && !slice_is(name, "aws-chunked") ? coding_named(name) : CODING_IDENTITY;
            if (kind != CODING_IDENTITY)
                found = found == CODING_IDENTITY ? kind : CODING_UNKNOWN;
        }
    }
    return found;
}
