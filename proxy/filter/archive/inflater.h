// Reads deflate streams (RFC 1951), one after another, with zlib.
#pragma once

#include "base/slice.h"
#include "base/status.h"

typedef enum { WRAPPED_IN_NOTHING, WRAPPED_IN_ZLIB, WRAPPED_IN_GZIP } deflate_wrapper;

typedef struct inflater inflater;

// inflater_begin does this itself. A process calls it before it enters a sandbox.
MUST_USE status inflater_load_library(void);
// Gets ready for a new stream. Makes `*self` if it is NULL.
MUST_USE status inflater_begin(inflater **self, deflate_wrapper wrapper);
// Takes some of `*in`, and never what follows the stream's end. `*size` goes in as the room and comes out as
// how much was written, after a failure too. A damaged stream gives STATUS_INVALID, with zlib's words for it.
MUST_USE status inflater_step(inflater *self, slice *in, char *room, size_t *size);
bool inflater_has_ended(const inflater *self);
// Takes NULL.
void inflater_free(inflater *self);
