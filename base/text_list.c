#include "base/text_list.h"

#include "base/buffer.h"

void text_list_add(text_list *self, slice text) {
    slice copy;
    const char **items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    self->failed |= !items || arena_copy(&self->memory, text, &copy);
    if (self->failed)
        return;
    self->items = items;
    items[self->count++] = copy.data;
}

void text_list_printf(text_list *self, const char *format, ...) {
    CLEANUP(buffer_free) buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    self->failed |= text.failed != STATUS_OK;
    text_list_add(self, buffer_view(&text));
}

void text_list_add_all(text_list *self, const text_list *others) {
    self->failed |= others->failed;
    for (size_t i = 0; i < others->count; i++)
        text_list_add(self, slice_of(others->items[i]));
}

status text_list_status(const text_list *self) {
    return self->failed ? failure_memory() : STATUS_OK;
}

bool text_list_has(const text_list *self, const char *text) {
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->items[i], text) == 0)
            return true;
    return false;
}

static int compare(const void *first, const void *second) {
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

void text_list_sort(text_list *self) {
    if (self->count)
        qsort(self->items, self->count, sizeof *self->items, compare);
}

void text_list_free(text_list *self) {
    arena_free(&self->memory);
    *self = (text_list){0};
}
