// What `stile run` was asked for, read from its flags and checked before anything starts.
#pragma once

#include "cli/command.h"

// Each list ends with NULL, and its text belongs to argv.
typedef struct {
    const home *home;
    char **command;
    const char **allowed, **presets, **secrets, **secrets_from_environment, **sockets, **published;
    bool learning, all_files, confined;
} run_request;

MUST_USE status run_request_read(const invocation *call, run_request *out);
MUST_USE status run_request_read_port(const char *text, uint16_t *out);
void run_request_free(run_request *self);
