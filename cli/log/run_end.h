// Tells a run's keeper how the command ended, so that its last record can say. It is the last thing that
// `stile run` sends on the lifeline, so if nothing comes, one of the two was killed.
#pragma once

#include "base/json.h"

// An end is the command's wait status, or one of these.
enum { RUN_NOT_STARTED = -1, RUN_END_UNKNOWN = -2 };

// As a shell gives it.
int run_end_exit_code(int wait_status);
void run_end_send(int lifeline, int end);
// The members of the `stop` record. It does not wait. A command starts only once its proxy `has_served`.
json_t *run_end_receive(int lifeline, bool has_served);
