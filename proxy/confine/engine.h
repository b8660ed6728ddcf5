// Finds bubblewrap, and says what to do where it cannot confine.
#pragma once

#include "base/file.h"

// Only among the system's folders and root's own: a PATH can lead into the agent's workspace.
MUST_USE status engine_find(file_path *out);
// Turns what bubblewrap printed as it failed into a failure that names the fix.
MUST_USE status engine_explain(slice printed);
