#include "base/buffer.h"

#include <stdio.h>

enum { SMALLEST_CAPACITY = 256 };

static _Thread_local size_t total;

size_t buffer_total(void) {
    return total;
}

static size_t ceiling_of(const buffer *self) {
    return self->ceiling ? self->ceiling : BUFFER_DEFAULT_CEILING;
}

status buffer_status(const buffer *self) {
    if (self->failed == STATUS_TOO_LARGE)
        return failure(STATUS_TOO_LARGE, "larger than the limit of %zu bytes", ceiling_of(self));
    return self->failed ? failure_memory() : STATUS_OK;
}

static void release(buffer *self) {
    if (self->data)
        explicit_bzero(self->data, self->used);
    free(self->data);
    total -= self->capacity;
}

// Never realloc: it would leave the old bytes unwiped.
static bool resize(buffer *self, size_t capacity) {
    char *data = malloc(capacity + 1); // one more, for the NUL of buffer_text
    if (!data)
        return false;
    total += capacity;
    slice held = buffer_view(self);
    bytes_copy(data, capacity, held);
    release(self);
    *self = (buffer){data, 0, held.length, capacity, held.length, self->ceiling, STATUS_OK};
    return true;
}

static bool grow(buffer *self, size_t needed) {
    return resize(
        self, size_max(needed, size_min(size_max(self->capacity * 2, SMALLEST_CAPACITY), ceiling_of(self))));
}

char *buffer_reserve(buffer *self, size_t count) {
    if (self->failed)
        return NULL;
    size_t length = self->end - self->start;
    if (count > ceiling_of(self) - length) {
        self->failed = STATUS_TOO_LARGE;
        return NULL;
    }
    if (!self->data || count > self->capacity - length) {
        if (!grow(self, length + count)) {
            self->failed = STATUS_NO_MEMORY;
            return NULL;
        }
    } else if (count > self->capacity - self->end) {
        bytes_copy(self->data, self->capacity, buffer_view(self));
        self->start = 0;
        self->end = length;
    }
    return self->data + self->end;
}

void buffer_commit(buffer *self, size_t count) {
    if (count > self->capacity - self->end)
        abort();
    self->end += count;
    self->used = size_max(self->used, self->end);
}

void buffer_put(buffer *self, slice bytes) {
    char *room = bytes.length ? buffer_reserve(self, bytes.length) : NULL;
    if (!room)
        return;
    memcpy(room, bytes.data, bytes.length);
    buffer_commit(self, bytes.length);
}

void buffer_put_text(buffer *self, const char *text) {
    buffer_put(self, slice_of(text));
}

void buffer_put_byte(buffer *self, char byte) {
    buffer_put(self, (slice){&byte, 1});
}

void buffer_put_number(buffer *self, uint64_t number) {
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    buffer_put(self, (slice){digits + at, sizeof digits - at});
}

void buffer_vprintf(buffer *self, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *room = buffer_reserve(self, length < 0 ? SIZE_MAX : (size_t)length);
    if (!room)
        return;
    (void)vsnprintf(room, (size_t)length + 1, format, arguments);
    buffer_commit(self, (size_t)length);
}

void buffer_printf(buffer *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(self, format, arguments);
    va_end(arguments);
}

const char *buffer_text(buffer *self) {
    if (!self->data || self->failed)
        return "";
    self->data[self->end] = '\0';
    return self->data + self->start;
}

void buffer_consume(buffer *self, size_t count) {
    self->start += size_min(count, self->end - self->start);
    if (self->start == self->end)
        self->start = self->end = 0;
}

void buffer_truncate(buffer *self, size_t length) {
    self->end = self->start + size_min(length, self->end - self->start);
}

void buffer_clear(buffer *self) {
    self->start = self->end = 0;
    self->failed = STATUS_OK;
}

void buffer_trim(buffer *self) {
    if (self->data && self->start == self->end && !self->failed)
        buffer_free(self);
}

void buffer_shrink(buffer *self) {
    buffer_trim(self);
    size_t enough = size_max(buffer_length(self), SMALLEST_CAPACITY);
    if (!self->failed && self->capacity / 4 > enough)
        (void)resize(self, enough); // if that fails it stays as it is
}

void buffer_free(buffer *self) {
    release(self);
    *self = (buffer){.ceiling = self->ceiling};
}

void bytes_copy(void *to, size_t room, slice bytes) {
    if (bytes.length > room)
        abort();
    if (bytes.length)
        memmove(to, bytes.data, bytes.length);
}

bool text_format(char *to, size_t room, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(to, room, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < room;
}

char *text_copy(slice text) {
    char *copy = calloc(text.length + 1, 1);
    if (copy)
        bytes_copy(copy, text.length, text);
    return copy;
}

void text_discard(char *text) {
    if (text)
        explicit_bzero(text, strlen(text));
    free(text);
}
