// What a job is started with.
#pragma once

#include "run/files/file_plan.h"
#include "run/job/engine.h"

typedef struct {
    const home *home;
    const char *session; // of the proxy whose questions are asked
    const engine *bubblewrap;
    file_plan *files; // NULL to run unconfined
    // Each of these ends with NULL.
    char *const *command;
    char *const *environment;
} job_options;
