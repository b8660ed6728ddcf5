// The .env files that a run's command could read: those that were imported, and those at the top of the
// project and of the working directory.
#pragma once

#include "cli/clients/client_variables.h"
#include "run/files/file_plan.h"
#include "vault/store/vault.h"

// For the keeper, which has the values. Appends a record for each file, which holds none of them.
MUST_USE status env_files_survey(const client_setup *setup, const vault_contents *stored, buffer *out);
// Masks the files of those records, and points out the keys that stay readable. `files` is NULL for
// an unconfined command.
MUST_USE status env_files_apply(slice records, file_plan *files);
