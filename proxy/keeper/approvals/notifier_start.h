// Starts the process that shows questions as desktop notifications. It is this program under another name,
// and a client of the control API like any other, so the keeper never waits on the desktop.
#pragma once

#include "base/os/home.h"

#include <uv.h>

#define NOTIFIER_NAME "stile-notifier"

// Its command line.
enum { NOTIFIER_WORD_SESSION = 1, NOTIFIER_WORD_RUNTIME, NOTIFIER_WORD_KEEPER, NOTIFIER_WORD_COUNT };

// Does nothing if there is no session bus or STILE_NOTIFY is 0, and only prints a failure. The process ends
// when its caller does. `process` may become one of the loop's handles, to be closed with the rest.
void notifier_start(uv_loop_t *loop, uv_process_t *process, const home *where, const char *session);
