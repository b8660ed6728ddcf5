#include "base/suggest.h"

#include "base/ascii.h"

enum { WORD_MAX = 255 };

static bool same(char a, char b) {
    return ascii_lower(a) == ascii_lower(b);
}

size_t suggest_distance(slice a, slice b) {
    if (a.length > WORD_MAX || b.length > WORD_MAX)
        return SIZE_MAX;
    size_t rows[3][WORD_MAX + 1] = {{0}};
    for (size_t i = 0; i <= a.length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b.length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = size_min(size_min(above[j], row[j - 1]) + 1,
                              above[j - 1] + !same(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && same(a.data[i - 1], b.data[j - 2]) && same(a.data[i - 2], b.data[j - 1]))
                row[j] = size_min(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.length % 3][b.length];
}

void suggest_offer(suggestion *self, const char *known) {
    size_t distance = suggest_distance(self->typed, slice_of(known));
    size_t allowed = self->typed.length > 4 ? 2 : 1;
    if (distance <= allowed && (!self->best || distance < self->distance)) {
        self->best = known;
        self->distance = distance;
    }
}
