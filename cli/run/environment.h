// The environment of a run's command: the caller's, with no value that stile knows, and pointed at its proxy.
#pragma once

#include "cli/clients/client_variables.h"
#include "cli/run/request.h"

typedef struct {
    const run_request *request;
    const client_setup *setup; // with the secrets that the command gets
    const secret_list *known;  // those, and the ones that are withheld from it
    const secret_list *stored; // all in the vault
} environment_sources;

// Appends NAME=VALUE entries, each with a NUL after it. Names the other variables that look like keys, and
// under `limit environment` leaves them out.
MUST_USE status environment_make(const environment_sources *from, buffer *out);

// Between such entries and an object of strings, whose bytes need not be UTF-8.
MUST_USE status environment_to_json(slice entries, json_t **out);
MUST_USE status environment_from_json(json_t *variables, buffer *out);
