// Totals of traffic for each host.
#pragma once

#include "base/arena.h"
#include "base/table.h"

// {0} is empty.
typedef struct {
    arena memory;
    table by_host;
    struct host_total **totals;
    size_t count;
} log_summary;

// `record` is one of traffic. A quiet one is left out.
MUST_USE status log_summary_add(log_summary *self, slice record);
// The host that was sent the most comes first.
MUST_USE status log_summary_print(log_summary *self, bool json);
void log_summary_free(log_summary *self);
