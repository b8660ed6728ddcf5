// Finds the known word that a mistyped one was meant to be.
#pragma once

#include "base/slice.h"

// Start with {.typed = word}, offer each known word, then read `best`.
typedef struct {
    slice typed;
    const char *best; // NULL if none is near
    size_t distance;
} suggestion;

void suggest_offer(suggestion *self, const char *known);
// The number of insertions, deletions, changes and swaps between two words, in any case. SIZE_MAX if one is
// longer than a host name.
size_t suggest_distance(slice a, slice b);
