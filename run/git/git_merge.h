// Settles what both sides have done to a repository, and checks it before an apply.
#pragma once

#include "run/review/review_changes.h"

// Marks as dropped what need not or cannot be applied, and clears each conflict that is none. `git status`
// alone rewrites the index, on either side.
void git_merge_settle(const review *held, review_changes *found);
// Whether the owner's repository would be whole with the command's records. `has_pointers` is false if only
// the objects are to be taken.
MUST_USE status git_merge_check(const review *held, const review_changes *found, const char *repository,
                                bool has_pointers);
// Appends a digest of an index's entries, which `git status` leaves alone. `commands` is NULL for the
// owner's.
MUST_USE status git_merge_digest_index(const project_store *store, const review *commands,
                                       const char *repository, const char *index, buffer *out);
