// Settles what both sides have done to a repository, and checks it before an apply.
#pragma once

#include "run/review/review_changes.h"

// Marks as dropped what need not or cannot be applied, and clears each conflict that is none.
void git_merge_settle(const review *held, review_changes *found);
// Whether the owner's repository would be whole with the command's records.
MUST_USE status git_merge_check(const review *held, const review_changes *found, const char *repository);
