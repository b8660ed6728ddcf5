// Keeps an undo from breaking a repository that the owner has worked in since the apply.
#pragma once

#include "run/undo/journal.h"

// Before the journal is reversed: marks the steps that are to be left, and those that have an obstacle. It
// fails if a repository could not be made whole.
MUST_USE status git_undo_guard(journal *last, const char *project);
