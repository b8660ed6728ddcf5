// Copies bytes from one descriptor to another, unread. It blocks, so each direction takes a thread.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

// Set `from` and `to`, and leave the rest zero.
typedef struct {
    int from, to;
    int error; // an errno
    bool carried_bytes;
    atomic_bool ended;
} pump;

// Returns at the end of the input, or at an error. Either descriptor may be non-blocking.
void pump_run(pump *self);
// Passes the end of the input on.
void pump_end_output(const pump *self);
