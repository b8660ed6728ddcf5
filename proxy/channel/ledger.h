// How much has been sent under each `upload=` rule. It is in memory that the keeper keeps and its workers
// share, so that it outlives any of them.
#pragma once

#include "base/slice.h"
#include "base/status.h"

#include <stdatomic.h>

typedef struct ledger ledger;

// For the keeper, which never reads it.
MUST_USE status ledger_make(int *descriptor);
// It stays mapped until the process ends.
MUST_USE status ledger_map(int descriptor, ledger **out);
// The count for a rule's text, or NULL if there is no room for another.
_Atomic uint64_t *ledger_find(ledger *self, slice rule_text);
