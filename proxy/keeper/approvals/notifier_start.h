// Starts the process that shows questions as desktop notifications. It is this program under another name,
// and a client of the control API like any other, so the keeper never waits on the desktop.
#pragma once

#include "base/os/home.h"
#include "proxy/keeper/shared/child_watch.h"

// Does nothing if there is no session bus or STILE_NOTIFY is 0, and only prints a failure. The process ends
// when its caller does.
void notifier_start(child_watch *watch, child_watcher *children, const home *where, const char *session);
