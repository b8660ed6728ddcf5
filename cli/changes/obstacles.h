// Works out which of the chosen changes under review can be applied.
#pragma once

#include "cli/changes/selection.h"
#include "run/mounts/mounts.h"

// Chooses the folders that they need, and sets each one's obstacle. Names each cause on standard error, and
// counts those in *failed. `table` is of the widest plan that the rules now permit.
MUST_USE status obstacles_find(selection *chosen, const mounts *table, size_t *failed);
