#include "base/arena.h"

#include "base/buffer.h"

#include <stdalign.h>

enum { FIRST_BLOCK = 960, LARGEST_STEP = 64 << 10, FIRST_ARRAY = 8 };

struct arena_block {
    struct arena_block *previous;
    size_t used, capacity;
    alignas(max_align_t) char data[];
};

void *arena_allocate(arena *self, size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct arena_block *block = self->last;
    if (!block || size > block->capacity - block->used) {
        size_t capacity = size_max(size, block ? size_min(block->capacity * 2, LARGEST_STEP) : FIRST_BLOCK);
        block = malloc(sizeof *block + capacity);
        if (!block)
            return NULL;
        *block = (struct arena_block){.previous = self->last, .capacity = capacity};
        self->last = block;
    }
    block->used += size;
    return memset(block->data + block->used - size, 0, size);
}

status arena_copy(arena *self, slice bytes, slice *out) {
    char *copy = arena_allocate(self, bytes.length + 1);
    if (!copy)
        return failure_memory();
    bytes_copy(copy, bytes.length, bytes);
    *out = (slice){copy, bytes.length};
    return STATUS_OK;
}

void *arena_grow(arena *self, void *items, size_t count, size_t item_size) {
    bool full = count >= FIRST_ARRAY && (count & (count - 1)) == 0;
    if (items && !full)
        return items;
    size_t size = 0;
    if (__builtin_mul_overflow(size_max(count * 2, FIRST_ARRAY), item_size, &size))
        return NULL;
    void *larger = arena_allocate(self, size);
    if (larger && items)
        bytes_copy(larger, size, slice_bytes(items, count * item_size));
    return larger;
}

bool arena_free_some(arena *self) {
    struct arena_block *block = self->last;
    if (!block)
        return false;
    self->last = block->previous;
    explicit_bzero(block->data, block->used);
    free(block);
    return true;
}

void arena_free(arena *self) {
    while (arena_free_some(self))
        continue;
}
