// The keeper: the process that the owner started. It holds the files and the keys, runs the worker, and reads
// no traffic.
#pragma once

#include "base/home.h"

typedef struct {
    const home *home;          // must outlive the keeper
    const char *const *listen; // if there are none, the rules' `listen` lines or the default
    size_t listen_count;
} keeper_options;

typedef struct keeper keeper;

// Reads the rules, opens the vault, the listeners and the log, and starts the worker.
MUST_USE status keeper_start(const keeper_options *options, keeper **out);
// Returns after SIGINT, SIGTERM or SIGHUP, or if no worker can be kept running.
MUST_USE status keeper_run(keeper *self);
void keeper_free(keeper *self);
DEFINE_OWNED(keeper, keeper_free)
