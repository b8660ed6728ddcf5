// Takes an apply back: the last one, or one that was cut short.
#pragma once

#include "run/undo/journal.h"

typedef struct {
    bool has_run;
    size_t done, left;
} reversal;

// Names on standard error each path that it must leave. `by` is for the log.
MUST_USE status undoing_reverse(const home *where, journal *last, const char *by, reversal *out);
// Does nothing unless an apply or an undo was cut short.
MUST_USE status undoing_recover(const home *where, const project_store *store, reversal *out);
