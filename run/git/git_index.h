// Compares the two sides' versions of an index by their entries, which `git status` leaves alone.
#pragma once

#include "run/review/review_changes.h"

// 0 if git cannot read it. `commands` is NULL for the owner's.
uint64_t git_index_digest(const project_store *store, const review *commands, const char *repository,
                          const char *index);
// Whether the command's has all that the owner has staged.
bool git_index_has_all_staged(const review *held, const review_change *index);
// Appends whole lines, escaped for a terminal: what is staged, what of the owner's is no longer, and each
// file that git is told not to look at.
MUST_USE status git_index_describe(const review *held, const review_change *index, buffer *out);
