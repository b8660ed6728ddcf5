// Runs git on what a command has written. It has no network, can write nothing, and sees only the system's
// programs and the folders that it is given.
#pragma once

#include "base/buffer.h"

typedef struct {
    slice options; // for bubblewrap, each with a NUL after it
    slice words;   // for git, likewise
    slice input;
    unsigned patience; // in seconds
    int tolerated;     // an exit code that is no failure
    buffer *errors;    // takes all that it says on standard error, or NULL
    // If it is set, this first runs in the process that starts bubblewrap.
    status (*prepare)(const void *context);
    const void *context;
} git_call;

// Appends what git prints, up to the buffer's ceiling or else 256 MiB. A failure's message has the start of
// what git said.
MUST_USE status git_sandbox_run(const git_call *call, buffer *out);
// Appends the option that shows a folder, if it exists.
void git_sandbox_show(const char *folder, const char *at, buffer *options);
