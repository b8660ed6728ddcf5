// Reads a command's flags and operands from its table.
#pragma once

#include "cli/command.h"

// The flags that every command takes. Ends with {0}.
extern const flag common_flags[];

// `words` follow the command's name and end with NULL. Does not find `out->home`.
MUST_USE status arguments_parse(const command *chosen, char **words, invocation *out);
void arguments_free(invocation *self);
