// Regular expressions (PCRE2) over bytes, with a limit on the work of each search.
#pragma once

#include "base/slice.h"
#include "base/status.h"

typedef enum {
    PATTERN_WHOLE,    // all of the text, in any case
    PATTERN_HERE,     // starting exactly at the offset
    PATTERN_ANYWHERE, // starting at the offset or later
} pattern_reach;

typedef struct pattern pattern;

MUST_USE status pattern_new(slice text, pattern_reach reach, pattern **out);
// STATUS_NOT_FOUND, with no message, if there is no match. STATUS_TOO_LARGE if the search ran away.
MUST_USE status pattern_find(const pattern *self, slice text, size_t offset, slice *match);
// Takes NULL.
void pattern_free(pattern *self);
DEFINE_OWNED(pattern, pattern_free)
