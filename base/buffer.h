// A queue of bytes that grows up to a ceiling and is wiped when freed. Only this module copies raw memory.
//
// A write that does not fit marks the buffer as failed. A failed buffer takes no more and reads as empty, so
// half a message is never seen. Write freely, then check buffer_status once.
#pragma once

#include "base/slice.h"
#include "base/status.h"

#include <stdarg.h>
#include <stdlib.h>

enum { BUFFER_DEFAULT_CEILING = 64 << 20 };

// {0} is an empty buffer. Only `ceiling` may be set from outside.
typedef struct {
    char *data;
    size_t start, end, capacity;
    size_t used;    // the most that `end` has been, and so what must be wiped
    size_t ceiling; // 0 for the default
    status failed;
} buffer;

// Valid until the next write.
static inline slice buffer_view(const buffer *self) {
    return self->data && !self->failed ? (slice){self->data + self->start, self->end - self->start}
                                       : (slice){"", 0};
}

// The contents, to be changed in place. Valid until the next write.
static inline char *buffer_edit(buffer *self) {
    return (char *)buffer_view(self).data;
}

static inline size_t buffer_length(const buffer *self) {
    return buffer_view(self).length;
}

MUST_USE status buffer_status(const buffer *self);

// `bytes` must not point into this buffer.
void buffer_put(buffer *self, slice bytes);
void buffer_put_text(buffer *self, const char *text);
void buffer_put_byte(buffer *self, char byte);
void buffer_put_number(buffer *self, uint64_t number);
PRINTF(2, 3) void buffer_printf(buffer *self, const char *format, ...);
PRINTF(2, 0) void buffer_vprintf(buffer *self, const char *format, va_list arguments);

// Room for `count` more bytes, or NULL if the buffer has failed. buffer_commit keeps those that were filled.
char *buffer_reserve(buffer *self, size_t count);
void buffer_commit(buffer *self, size_t count);

// The contents with a NUL after them, valid until the next write. "" if the buffer has failed.
const char *buffer_text(buffer *self);

// Drops bytes from the front. Their memory stays readable until the next write.
void buffer_consume(buffer *self, size_t count);
// Keeps only the first `length` bytes.
void buffer_truncate(buffer *self, size_t length);
// Empties the buffer and forgets a failure, keeping its memory.
void buffer_clear(buffer *self);
// Gives the memory back if the buffer is empty, so that an idle owner holds none.
void buffer_trim(buffer *self);
// Also gives back the room that a few bytes do not need. It ends the life of views, as a write does.
void buffer_shrink(buffer *self);
// Leaves an empty buffer with the same ceiling.
void buffer_free(buffer *self);

// The capacity of all of this thread's buffers.
size_t buffer_total(void);

// Copies into fixed storage, which `bytes` may overlap. Aborts if they do not fit: check lengths first.
void bytes_copy(void *to, size_t room, slice bytes);
// Formats into fixed storage, always with a NUL. False if the text was cut short.
PRINTF(3, 4) bool text_format(char *to, size_t room, const char *format, ...);
// A copy with a NUL, for free(). NULL if out of memory.
char *text_copy(slice text);
// Wipes such a copy and frees it. Takes NULL.
void text_discard(char *text);

DEFINE_OWNED(char, free)
