// Tells the owner, as a run ends, what `lock` may have kept from the command. stile sees no read, so this
// goes by the command's words and its exit code.
#pragma once

#include "run/files/file_plan.h"

// Prints nothing for a run that is not locked. `files` may be NULL.
void lock_summary_print(file_plan *files, char *const *command, bool has_failed);
