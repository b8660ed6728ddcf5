// What a process asks of Linux about itself.
#pragma once

#include <stdbool.h>

// It stays this very program if the file is replaced.
#define PROCESS_OWN_PROGRAM "/proc/self/exe"

// It will leave no core file, and no other process of this user's can attach to it.
void process_make_undumpable(void);
void process_set_name(const char *name);
// It will get this signal when its parent ends.
bool process_follow_parent(int signal_number);
