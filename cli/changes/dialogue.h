// The review on a terminal: the diff, and then what to do with it.
#pragma once

#include "base/os/home.h"

// For after the summary, whose selection had this `stamp`. `output` is the terminal's descriptor. Counts in
// *failed what could not be applied.
MUST_USE status dialogue_hold(const home *where, int output, uint64_t stamp, size_t *failed);
// Says on standard error how to go on with what is held.
void dialogue_tell_kept(void);
// The same once something was applied.
void dialogue_tell_of_undo(void);
