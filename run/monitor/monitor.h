// The monitor is the part of the sandbox's parent that mounts the private home and the held paths, keeps
// those mounts in place, and sees the calls that the filter stops.
#pragma once

#include "run/files/file_plan.h"
#include "run/store/project_store.h"

typedef struct monitor monitor;

// Moves this process into the project's namespaces. `notices` is a descriptor. Stop `out` after a failure
// too.
MUST_USE status monitor_start(const project_store *store, file_plan *files, const policy *rules, int notices,
                              monitor **out);
// Once bubblewrap has made the sandbox of the process `inside`, and before the command starts.
MUST_USE status monitor_finish_mounts(monitor *self, pid_t inside);
// Takes the filter's listener.
void monitor_take_calls(monitor *self, int listener);
// Works until `line` is readable.
void monitor_run(monitor *self, int line);
// Once the sandbox is empty. Takes NULL.
void monitor_stop(monitor *self);
// What monitor_stop would have done, for one that was killed.
MUST_USE status monitor_clear_up(const project_store *store);
