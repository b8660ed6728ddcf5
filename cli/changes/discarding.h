// Drops the chosen changes, so that the command sees the owner's files again.
#pragma once

#include "cli/changes/selection.h"

MUST_USE status discarding_discard(selection *chosen, size_t *done);
