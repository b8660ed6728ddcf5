// Finds bubblewrap, and says what to do where it cannot confine.
#pragma once

#include "base/os/file.h"

typedef struct {
    file_path path;
    bool sets_modes; // of the files and folders that it makes, as it can from 0.5
} engine;

// Only among the system's folders and root's own: a PATH can lead into the agent's workspace.
MUST_USE status engine_find(engine *out);
// Its two steps. The second runs the program.
MUST_USE status engine_locate(engine *self);
MUST_USE status engine_check_version(engine *out);
// Whether a program gets no working user namespace here unless a profile of AppArmor's grants one.
bool engine_needs_apparmor_profile(void);
// Turns what bubblewrap printed as it failed into a failure that names the fix.
MUST_USE status engine_explain(slice printed);
