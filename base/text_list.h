// A list of texts, which it owns. A text that cannot be added marks the list as failed: add freely, then
// check text_list_status once.
#pragma once

#include "base/arena.h"

// {0} is empty.
typedef struct {
    arena memory;
    const char **items;
    size_t count;
    bool failed;
} text_list;

void text_list_add(text_list *self, slice text);
PRINTF(2, 3) void text_list_printf(text_list *self, const char *format, ...);
void text_list_add_all(text_list *self, const text_list *others);
MUST_USE status text_list_status(const text_list *self);
bool text_list_has(const text_list *self, const char *text);
// By their bytes.
void text_list_sort(text_list *self);
void text_list_free(text_list *self);
