#include "proxy/channel/counters.h"

#include "base/os/file.h"
#include "base/os/sealed_file.h"

#include <sys/mman.h>
#include <unistd.h>

enum { ENTRIES = 4096 };

struct counters {
    struct {
        _Atomic uint64_t key, sent;
    } entries[ENTRIES];
    counters_totals totals;
    counters_memory memory;
};

status counters_make(int *descriptor) {
    CLEANUP(descriptor_close) int file = -1;
    TRY(memory_file_make(&file));
    if (ftruncate(file, sizeof(counters)) < 0)
        return failure_errno("cannot make a file in memory");
    *descriptor = descriptor_take(&file);
    return STATUS_OK;
}

status counters_map(int descriptor, counters **out) {
    *out = mmap(NULL, sizeof **out, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return *out == MAP_FAILED ? failure_errno("cannot map the counts of uploads") : STATUS_OK;
}

// FNV-1a, the same in every process. The owner writes the rules, and two that collided would only
// share a count.
static uint64_t key_of(slice text) {
    uint64_t key = 0xcbf29ce484222325;
    for (size_t i = 0; i < text.length; i++)
        key = (key ^ (uint8_t)text.data[i]) * 0x100000001b3;
    return key ? key : 1;
}

_Atomic uint64_t *counters_find(counters *self, slice rule_text) {
    uint64_t key = key_of(rule_text);
    for (size_t step = 0; step < ENTRIES; step++) {
        size_t at = (key + step) % ENTRIES;
        uint64_t there = 0;
        if (atomic_compare_exchange_strong(&self->entries[at].key, &there, key) || there == key)
            return &self->entries[at].sent;
    }
    return NULL;
}

counters_memory *counters_get_memory(counters *self) {
    return &self->memory;
}

counters_totals *counters_get_totals(counters *self) {
    return &self->totals;
}
