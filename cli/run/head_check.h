// A command that switches branches or commits changes its own copy of a held file, and HEAD, but not the
// owner's file. The owner's next `git commit -a` would then revert that change, and `git restore` would
// install it unread.
#pragma once

#include "run/files/file_plan.h"

// A number that changes when git's index or HEAD does. 0 if the project is no repository.
uint64_t head_check_stamp(const char *project, file_layout layout);
// Adds each real file that is held or read-only and that differs from HEAD or the index.
MUST_USE status head_check_run(const char *project, file_layout layout, text_list *out);
