// A run's command line as the log keeps it: with *** in the place of each secret, and then cut to a length.
// docs/guide/log.md says what is recognised and what is not.
#pragma once

#include "proxy/keeper/keeper.h"

// Writes the `command` record. Call it before keeper_run. `words` ends with NULL. Besides the secrets that
// the keeper knows, it searches for the values of this process's variables that look like keys.
MUST_USE status command_record_write(keeper *running, char *const *words);
