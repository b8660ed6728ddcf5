// Runs a command as a job of the owner's terminal, without letting it touch that terminal, and asks its
// proxy's questions there.
#pragma once

#include "base/home.h"

// `stile --inside ...` is the command's parent within the sandbox. It takes the words after that flag.
#define JOB_INSIDE_FLAG "--inside"
int job_inside_main(char **words);

typedef struct {
    const home *home;
    const char *session; // of the proxy whose questions are asked
    // Each of these ends with NULL.
    char *const *wrapper; // a program's path and the arguments before the command; empty to run unconfined
    char *const *command;
    char *const *environment;
    const int *inherited; // descriptors that the wrapper needs and the command must not get; ends with -1
} job_options;

typedef struct job job;

// Returns once the wrapper has done its work. The command has not started, and never will without job_run. If
// the wrapper fails, the message of the failure is what it printed. `options` must outlive the job.
MUST_USE status job_start(const job_options *options, job **out);
// Attaches to the running proxy as an approver if there is a terminal, starts the command, and waits for it.
// If `lifeline` becomes readable the proxy has died: the command is killed, and this fails.
MUST_USE status job_run(job *self, int lifeline, int *wait_status);
// Kills whatever is left, and gives the terminal back as it was.
void job_free(job *self);
DEFINE_OWNED(job, job_free)
