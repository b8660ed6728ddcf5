// Turns the chosen changes that have no obstacle into a journal's steps.
#pragma once

#include "cli/changes/selection.h"
#include "run/undo/journal.h"

// The bytes that they would replace or remove.
uint64_t steps_measure(const selection *chosen);
// Those under review come first, and *reviewed counts them.
MUST_USE status steps_add(const selection *chosen, journal *record, size_t *reviewed);
// Takes those.
MUST_USE status steps_take(const selection *chosen, const journal *record, size_t reviewed);
// Once the held paths have been replaced: records them as they have come out.
MUST_USE status steps_correct(const selection *chosen, journal *record, size_t reviewed);
