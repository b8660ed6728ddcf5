// Prints --help from the command tables.
#pragma once

#include "cli/command.h"

#include <stdio.h>

// Lists the commands whose names start with `prefix`.
void help_print_commands(FILE *to, const char *prefix);
void help_print_command(const command *chosen);
