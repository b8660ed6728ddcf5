// The environment of a run's command: the caller's, with no value that stile knows, and pointed at its proxy.
#pragma once

#include "cli/clients/client_variables.h"

// Appends NAME=VALUE entries, each with a NUL after it. `stored` is every secret in the vault, chosen or not.
// Warns of the other variables that look like keys.
MUST_USE status environment_make(const client_setup *setup, const secret_list *stored, buffer *out);

// Between such entries and an object of strings, whose bytes need not be UTF-8.
MUST_USE status environment_to_json(slice entries, json_t **out);
MUST_USE status environment_from_json(json_t *variables, buffer *out);
