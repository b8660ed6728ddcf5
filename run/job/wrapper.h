// The processes of a job: `stile --inside`, and for a confined one bubblewrap and its parent around that.
// They are in a session of their own, and get none of this process's standard streams.
#pragma once

#include "run/inside/job_message.h"
#include "run/job/job_options.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;        // of the outermost; 0 if there is none
    file_plan *files; // NULL if it is unconfined
    const project_store *store;
    int socket;        // to the inside
    int line;          // to bubblewrap's parent
    int complaints;    // what they print
    pid_t first;       // the sandbox's first process, or 0
    int first_process; // a pidfd of it, or -1
} wrapper;

#define WRAPPER_NONE ((wrapper){.socket = -1, .line = -1, .complaints = -1, .first_process = -1})

// Waits until the inside is ready, and gives the masters of the layout's pseudo-terminals.
MUST_USE status wrapper_start(wrapper *self, const job_options *options, const char *layout,
                              size_t terminal_count, descriptor_list *masters);
// Returns when no process is left in the sandbox. Its parent may still be clearing up.
void wrapper_kill(wrapper *self);
// Returns when nothing is left of the sandbox. It may be called again.
void wrapper_stop(wrapper *self);
