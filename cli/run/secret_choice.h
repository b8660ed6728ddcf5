// Which secrets a run gets: those that --secret names or else all, and those taken from its environment.
#pragma once

#include "cli/run/request.h"
#include "vault/secret/secret.h"

// Start with {.request = ...}.
typedef struct {
    const run_request *request;
    json_t *taken; // from the environment: kept, so that their stand-ins outlast a reload of the vault
} secret_choice;

// Edits the secrets that apply in the project. `choice` is a secret_choice.
MUST_USE status secret_choice_apply(void *choice, secret_list *secrets);
void secret_choice_free(secret_choice *self);
