// `stile explain PATH`: what a command under `stile run` can do with a file, why, and what would let it do
// more.
#pragma once

#include "cli/command.h"

// Whether an operand is a path, and no host or URL.
bool path_explanation_suits(const char *operand);
MUST_USE status path_explanation_print(const invocation *call, int *exit_code);
