// Memory for many small things that end together. Nothing in it moves, and all of it is wiped when freed.
#pragma once

#include "base/slice.h"
#include "base/status.h"

// {0} is an empty arena.
typedef struct {
    struct arena_block *last;
} arena;

// Zeroed and aligned for any type. NULL if out of memory.
void *arena_allocate(arena *self, size_t size);
// The copy has a NUL after it.
MUST_USE status arena_copy(arena *self, slice bytes, slice *out);
// An array of `count` items with room for one more: the same one, or a larger copy. NULL if out of memory.
// It must have been grown by this function alone, from NULL.
void *arena_grow(arena *self, void *items, size_t count, size_t item_size);
void arena_free(arena *self);
// Frees the newest block, for a caller that cannot spare the time for all at once. False if there was none.
bool arena_free_some(arena *self);
