// bubblewrap's command line for one run.
#pragma once

#include "run/files/file_plan.h"
#include "run/job/engine.h"

// Start from SANDBOX_COMMAND_NONE.
typedef struct {
    buffer words;    // each with a NUL after it, up to where the command goes
    int information; // where bubblewrap says what it made
    int its_end;
} sandbox_command;

#define SANDBOX_COMMAND_NONE ((sandbox_command){.information = -1, .its_end = -1})

// The descriptors that the words name stay open across exec.
MUST_USE status sandbox_command_make(const engine *bubblewrap, file_plan *files, int notices,
                                     sandbox_command *out);
// Once bubblewrap has made the sandbox: a process that is in it.
MUST_USE status sandbox_command_find_process(sandbox_command *self, pid_t *out);
void sandbox_command_free(sandbox_command *self);
