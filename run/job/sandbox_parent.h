// bubblewrap's parent process. It makes all that a sandbox needs, and removes it again when its socket to
// `stile run` (the line) closes, for whatever reason. No signal that is meant for the run reaches it.
#pragma once

#include "run/job/job_options.h"

// Its descriptors. The first is the inside's end of the job's socket, which it hands on.
enum { INSIDE_SOCKET = 3, PARENT_LINE = 4, PARENT_NOTICES = 5 };

// In that process: returns when the sandbox is empty and its placeholders are gone. `inside` is the words
// that follow bubblewrap's own, each with a NUL after it.
MUST_USE status sandbox_parent_run(const job_options *options, slice inside);
// In `stile run`, once the inside is ready: has the mounts checked, and gives the sandbox's first process.
// False if the parent has failed. `listener` is the filter's, or -1.
MUST_USE bool sandbox_parent_confirm(int line, int listener, pid_t *first);
