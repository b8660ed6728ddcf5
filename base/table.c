#include "base/table.h"

#include "base/random.h"

#include <stdlib.h>

struct table_slot {
    slice key;
    void *value;
    uint64_t hash;
};

static uint64_t hash_of(slice key) {
    static uint64_t seed;
    if (!seed)
        random_fill(&seed, sizeof seed);
    uint64_t hash = seed;
    for (size_t i = 0; i < key.length; i++) {
        hash = (hash ^ (uint8_t)key.data[i]) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

// The slot that holds the key, or the empty one where it belongs. The table is never more than half full.
static struct table_slot *slot_for(const table *self, slice key, uint64_t hash) {
    for (size_t at = hash;; at++) {
        struct table_slot *slot = &self->slots[at & (self->capacity - 1)];
        if (!slot->value || (slot->hash == hash && slice_equal(slot->key, key)))
            return slot;
    }
}

void *table_get(const table *self, slice key) {
    return self->count ? slot_for(self, key, hash_of(key))->value : NULL;
}

static status grow(table *self) {
    table larger = {.count = self->count, .capacity = size_max(self->capacity * 2, 8)};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return failure_memory();
    for (size_t i = 0; i < self->capacity; i++)
        if (self->slots[i].value)
            *slot_for(&larger, self->slots[i].key, self->slots[i].hash) = self->slots[i];
    free(self->slots);
    *self = larger;
    return STATUS_OK;
}

status table_put(table *self, slice key, void *value) {
    if (self->count >= self->capacity / 2)
        TRY(grow(self));
    uint64_t hash = hash_of(key);
    struct table_slot *slot = slot_for(self, key, hash);
    self->count += !slot->value;
    *slot = (struct table_slot){key, value, hash};
    return STATUS_OK;
}

void table_remove(table *self, slice key) {
    struct table_slot *slot = self->count ? slot_for(self, key, hash_of(key)) : NULL;
    if (!slot || !slot->value)
        return;
    slot->value = NULL;
    self->count--;
    // The gap would hide the keys that were pushed past it, so each is placed again.
    for (size_t at = (size_t)(slot - self->slots) + 1;; at++) {
        slot = &self->slots[at & (self->capacity - 1)];
        struct table_slot moved = *slot;
        if (!moved.value)
            return;
        slot->value = NULL;
        *slot_for(self, moved.key, moved.hash) = moved;
    }
}

void *table_next(const table *self, size_t *cursor) {
    while (*cursor < self->capacity) {
        void *value = self->slots[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void table_free(table *self) {
    free(self->slots);
    *self = (table){0};
}
