// Prints records for a person, with a run of like traffic as one line.
#pragma once

#include "base/buffer.h"

// {0} holds nothing. Only `colour` may be set from outside.
typedef struct {
    bool colour;
    buffer first, last_time;
    uint64_t count, bytes_up, bytes_down;
} log_fold;

MUST_USE status log_fold_add(log_fold *self, slice record);
// Prints the run that is held, if any.
MUST_USE status log_fold_flush(log_fold *self);
void log_fold_free(log_fold *self);

// Prints a record as it was written.
MUST_USE status log_print_json(slice record);
