// A hash table from bytes to pointers. It owns neither: a key must stay in place while it is in the table.
// The hash is seeded for each process, so keys from an agent cannot be chosen ahead to collide.
#pragma once

#include "base/slice.h"
#include "base/status.h"

// {0} is an empty table.
typedef struct {
    struct table_slot *slots;
    size_t count, capacity;
} table;

// NULL if the key is absent.
void *table_get(const table *self, slice key);
// Adds or replaces. `value` must not be NULL.
MUST_USE status table_put(table *self, slice key, void *value);
void table_remove(table *self, slice key);
// Each value in turn, then NULL. Start with *cursor at 0, and do not change the table meanwhile.
void *table_next(const table *self, size_t *cursor);
void table_free(table *self);
