#include "proxy/filter/archive/inflater.h"

#include "base/library.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>

#define ZLIB_FUNCTIONS(X) X(inflate) X(inflateEnd) X(inflateInit2_) X(inflateReset2) X(zError)
static LIBRARY_TABLE(zlib_functions, ZLIB_FUNCTIONS) zlib;

enum { INPUT_MAX = 1 << 20, GZIP_WRAPPER = 16 };

struct inflater {
    z_stream stream;
    bool has_ended;
};

status inflater_load_library(void) {
    return LIBRARY_LOAD(zlib, ZLIB_LIBRARY, ZLIB_FUNCTIONS);
}

status inflater_begin(inflater **self, deflate_wrapper wrapper) {
    static const int window_bits[] = {[WRAPPED_IN_NOTHING] = -MAX_WBITS,
                                      [WRAPPED_IN_ZLIB] = MAX_WBITS,
                                      [WRAPPED_IN_GZIP] = MAX_WBITS + GZIP_WRAPPER};
    TRY(inflater_load_library());
    if (!*self && !(*self = calloc(1, sizeof **self)))
        return failure_memory();
    z_stream *stream = &(*self)->stream;
    (*self)->has_ended = false;
    int result = stream->state
                     ? zlib.inflateReset2(stream, window_bits[wrapper])
                     : zlib.inflateInit2_(stream, window_bits[wrapper], ZLIB_VERSION, sizeof *stream);
    return result == Z_OK ? STATUS_OK : failure_memory();
}

status inflater_step(inflater *self, slice *in, char *room, size_t *size) {
    z_stream *stream = &self->stream;
    size_t offered = size_min(in->length, INPUT_MAX);
    stream->next_in = (const Bytef *)in->data;
    stream->avail_in = (uInt)offered;
    stream->next_out = (Bytef *)room;
    stream->avail_out = (uInt)*size;
    int result = zlib.inflate(stream, Z_SYNC_FLUSH);
    *size -= stream->avail_out;
    slice_take(in, offered - stream->avail_in);
    self->has_ended = result == Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
        return STATUS_OK;
    return result == Z_MEM_ERROR
               ? failure_memory()
               : failure(STATUS_INVALID, "%s", stream->msg ? stream->msg : zlib.zError(result));
}

bool inflater_has_ended(const inflater *self) {
    return self->has_ended;
}

void inflater_free(inflater *self) {
    if (self && self->stream.state)
        zlib.inflateEnd(&self->stream);
    free(self);
}
