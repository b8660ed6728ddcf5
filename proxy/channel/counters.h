// How much has been sent under each limit, what hosts have issued, and the totals for metrics. They are in
// memory that the keeper keeps and its workers share, so that they outlive any of them.
#pragma once

#include "base/fingerprints.h"
#include "base/status.h"
#include "proxy/policy/policy.h"

#include <stdatomic.h>

typedef struct counters counters;

// For the keeper, which never reads it.
MUST_USE status counters_make(int *descriptor);
// It stays mapped until the process ends.
MUST_USE status counters_map(int descriptor, counters **out);
// The count for a rule's text, or NULL if there is no room for another.
_Atomic uint64_t *counters_find(counters *self, slice rule_text);

enum { COUNTERS_REASONS = 64 };

typedef struct {
    _Atomic uint64_t ended[COUNTERS_REASONS], bytes_up, bytes_down, connections[WORKERS_MAX];
} counters_totals;

counters_totals *counters_get_totals(counters *self);

// See proxy/filter/issued.
typedef struct {
    fingerprint_set issued, words;
    fingerprint_ring realms;
} counters_memory;

counters_memory *counters_get_memory(counters *self);
