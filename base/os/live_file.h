// A file that counts only while the process that made it lives. That process holds a lock on it, so any other
// can tell what a kill or a crash left behind. `folder` is a descriptor.
#pragma once

#include "base/language.h"

// Makes it, for the owner alone, and gives the descriptor that keeps it alive. -1, with errno set,
// if it fails.
int live_file_make(int folder, const char *name);
// Removes it if its maker has gone. True if there is now no such file.
bool live_file_remove_if_dead(int folder, const char *name);
