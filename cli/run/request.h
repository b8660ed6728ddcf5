// What `stile run` was asked for, read from its flags and checked before anything starts.
#pragma once

#include "cli/command.h"
#include "config/rule_files.h"
#include "proxy/channel/inside.h"

// Each list ends with NULL, and its text belongs to argv.
typedef struct {
    const home *home;
    char **command;
    const char **allowed, **presets, **secrets, **secrets_from_environment, **variables, **published;
    bool learning, all_files, confined, away;
} run_request;

MUST_USE status run_request_read(const invocation *call, run_request *out);
// Adds the paths of --write, --read, --hide and --socket to the rules.
MUST_USE status run_request_add_paths(const invocation *call, rule_files *rules);
// Whether --env or an `env` line names this variable.
bool run_request_passes(const run_request *self, const rule_files *rules, slice name);
// PORT, or OUTSIDE:INSIDE.
MUST_USE status run_request_read_ports(const char *text, published_port *out);
void run_request_free(run_request *self);
