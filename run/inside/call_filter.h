// Has the kernel stop each call that makes, removes or renames a file, or connects a socket, until the
// monitor has seen it. It enforces nothing: a command can change a path after the monitor has read it. The
// mounts enforce.
#pragma once

#include "base/status.h"

// For this process and all that it starts. The descriptor is for the monitor.
MUST_USE status call_filter_enter(int *listener);
// Whether that would work. It enters a filter that stops nothing, for good.
MUST_USE status call_filter_try(void);
