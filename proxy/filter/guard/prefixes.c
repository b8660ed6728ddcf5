#include "proxy/filter/guard/prefixes.h"

enum { PLACES = 4, GROUPS = 16 };

#define LAST_PLACE (UINT64_MAX << (PLACES - 1) * GROUPS)

status prefix_set_add(prefix_set *self, slice text) {
    if (self->count == PREFIXES_MAX || text.length < PLACES - 1)
        return failure(STATUS_INVALID, "too many prefixes, or one too short");
    for (size_t place = 0; place < PLACES; place++)
        for (size_t byte = 0; byte < COUNT(self->fits); byte++)
            if (place == text.length || (uint8_t)text.data[place] == byte)
                self->fits[byte] |= UINT64_C(1) << (place * GROUPS + self->count % GROUPS);
    self->items[self->count++] = text;
    return STATUS_OK;
}

// Shift-or (Baeza-Yates and Gonnet, 1992): a clear bit in `misses` is a group that has fitted so far.
status prefix_set_search(const prefix_set *self, slice text,
                         status (*visit)(void *context, size_t number, size_t offset), void *context) {
    uint64_t misses = UINT64_MAX;
    size_t length = self->count ? text.length : 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < length; at++) {
        misses = misses << GROUPS | ~self->fits[(uint8_t)text.data[at]];
        if (__builtin_expect(misses >= LAST_PLACE, 1))
            continue;
        size_t start = at + 1 - PLACES;
        for (size_t i = 0; i < self->count; i++)
            if (!(misses >> ((PLACES - 1) * GROUPS + i % GROUPS) & 1) &&
                slice_starts_with(slice_after(text, start), self->items[i]))
                TRY(visit(context, i, start));
    }
    return STATUS_OK;
}
