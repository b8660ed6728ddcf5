// A change to git's records can go wrong without the owner touching the same file: an index goes with a
// commit, and a branch may have been checked out or packed.
#pragma once

#include "run/review/review_changes.h"

// Once the records are classified. Adds the owner's files that they depend on, as GIT_WATCHED, and looks up
// each ref that is packed.
MUST_USE status git_watch_add(const review *held, review_changes *found);
