// Runs a command as a job of the owner's terminal, without letting it touch that terminal, and asks its
// proxy's questions there.
#pragma once

#include "run/job/job_options.h"

typedef struct job job;
// Called once nothing of the command is left, while its files are still being cleared up.
typedef void job_end_handler(void *context, int wait_status);

// Returns once the sandbox stands. The command has not started, and never will without job_run. Call it with
// signals held (base/os/signals.h). `options` must outlive the job.
MUST_USE status job_start(const job_options *options, job **out);
// The sandbox's first process, or 0 if there is no sandbox.
pid_t job_get_sandbox(const job *self);
// Attaches to the running proxy as an approver if there is a terminal, starts the command, and waits for it.
// If `lifeline` becomes readable the proxy has died: the command is killed, and this fails.
MUST_USE status job_run(job *self, int lifeline, job_end_handler *on_end, void *context, int *wait_status);
// Kills whatever is left, and gives the terminal back as it was.
void job_free(job *self);
DEFINE_OWNED(job, job_free)
