// Applies the chosen changes.
#pragma once

#include "cli/changes/selection.h"

typedef struct {
    buffer listing; // a line for each row that was applied
    size_t done, failed;
} outcome;

// Names on standard error each change that must stay held. The rest are applied all together or, after a
// failure, not at all. With `keeps_nothing` there is no limit on what it replaces, and no undo.
MUST_USE status applying_apply(selection *chosen, bool keeps_nothing, outcome *out);
void outcome_free(outcome *self);
