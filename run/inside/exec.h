// The last steps before a process of a job runs a program.
#pragma once

#include "base/status.h"

// For a child that is about to run a program: no blocked signal, and no descriptor but the standard streams.
void exec_prepare(void);
// From errno, after a program could not be started.
MUST_USE status exec_explain_failure(const char *program, char *const *environment);
