// Which records the flags of `stile log` ask for.
#pragma once

#include "base/names/target.h"
#include "cli/command.h"

// {0} passes all traffic.
typedef struct {
    slice session, verdict;
    target host;
    buffer since, until; // as records write times
    bool changes;        // also answers, and changes to rules and secrets
    bool events;         // every event
} log_filter;

// Reads a flag that takes a time or a duration. Leaves *out as it is if the flag was not given.
MUST_USE status log_filter_read_time(const invocation *call, const char *name, milliseconds *out);
// Free `out` after a failure too.
MUST_USE status log_filter_read(const invocation *call, log_filter *out);
bool log_filter_passes(const log_filter *self, slice record);
// Whether the record is from after --until.
bool log_filter_is_past(const log_filter *self, slice record);
void log_filter_free(log_filter *self);
