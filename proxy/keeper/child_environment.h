// The owner's environment may hold keys. A process that the keeper starts gets only what it needs.
#pragma once

enum { CHILD_ENVIRONMENT_MAX = 32 };

// The variables that configure libraries, and those that start with one of the words in `prefixes`. Ends with
// NULL.
void child_environment_choose(const char *prefixes, char *out[static CHILD_ENVIRONMENT_MAX]);
