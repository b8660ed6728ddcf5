// A path in the rules may start with ${NAME:-DEFAULT}, for a folder that a variable can move. DEFAULT starts
// with / or ~, or with another such variable.
#pragma once

#include "base/os/file.h"

// How many variables it starts with, one within the other. 0 if none, or if they are not well formed.
size_t path_variable_count(slice written);
// Takes the first variable that is set, leaving out the outer `skipped`. A relative value starts at the
// working directory, as it does for the program that reads the variable. Any other path is copied.
MUST_USE status path_variable_expand(slice written, size_t skipped, file_path *out);
