// What a job is started with.
#pragma once

#include "run/files/file_plan.h"
#include "run/job/engine.h"
#include "run/store/project_store.h"

typedef struct {
    const home *home;
    const char *session; // of the proxy whose questions are asked
    const engine *bubblewrap;
    file_plan *files;           // NULL to run unconfined
    const project_store *store; // NULL if the plan has neither a private home nor held paths
    bool stops_calls;           // for the monitor, as held paths need
    const policy *rules;
    int notices; // a descriptor for what the sandbox's parent has to tell the owner
    // Each of these ends with NULL.
    char *const *command;
    char *const *environment;
} job_options;
