// Finds short, public prefixes of keys in a text. vault/match/needles.h gets its speed from long needles.
#pragma once

#include "base/slice.h"
#include "base/status.h"

enum { PREFIXES_MAX = 128 };

// {0} is empty.
typedef struct {
    slice items[PREFIXES_MAX]; // borrowed
    size_t count;
    uint64_t
        fits[256]; // for each of a prefix's first places, a bit for each group that may have this byte there
} prefix_set;

// The text has three bytes or more.
MUST_USE status prefix_set_add(prefix_set *self, slice text);
// Stops at the first failure of `visit`, which is given the prefix's number.
MUST_USE status prefix_set_search(const prefix_set *self, slice text,
                                  status (*visit)(void *context, size_t number, size_t offset),
                                  void *context);
