// How much has been sent under each `upload=` rule, and the totals for metrics. They are in memory that the
// keeper keeps and its workers share, so that they outlive any of them.
#pragma once

#include "base/slice.h"
#include "base/status.h"
#include "proxy/policy/policy.h"

#include <stdatomic.h>

typedef struct ledger ledger;

// For the keeper, which never reads it.
MUST_USE status ledger_make(int *descriptor);
// It stays mapped until the process ends.
MUST_USE status ledger_map(int descriptor, ledger **out);
// The count for a rule's text, or NULL if there is no room for another.
_Atomic uint64_t *ledger_find(ledger *self, slice rule_text);

enum { LEDGER_REASONS = 64 };

typedef struct {
    _Atomic uint64_t ended[LEDGER_REASONS], bytes_up, bytes_down, connections[WORKERS_MAX];
} ledger_totals;

ledger_totals *ledger_get_totals(ledger *self);
