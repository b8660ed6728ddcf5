// Puts off the signals that would end the process, while it has something that must not be left behind:
//
//     HELD_SIGNALS before = signals_hold();
//
// One that came meanwhile takes effect when the variable leaves scope. One that the process
// ignores stays ignored.
#pragma once

#include "base/status.h"

#include <signal.h>

#define HELD_SIGNALS CLEANUP(signals_release) __attribute__((unused)) sigset_t

// Gives the mask as it was. A child inherits the new one.
sigset_t signals_hold(void);
void signals_release(const sigset_t *before);
// Waits until there is something to read, or the end. STATUS_REFUSED if a held signal has come.
MUST_USE status signals_wait_for_input(int descriptor);
