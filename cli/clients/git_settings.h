// What git needs beyond the proxy variables. None of it reads the vault when git runs, so it works
// in a sandbox.
#pragma once

#include "vault/secret/secret.h"

// Gives an array of [key, value]: the user's entries under GIT_CONFIG_COUNT, then a credential helper for
// each pin that git can match. For those URLs it replaces the user's helpers, which would store the stand-in.
MUST_USE status git_config_entries(const secret_list *secrets, bool github_by_https, json_t **out);
// Appends a value for GIT_SSH_COMMAND: the user's ssh command, with `stile connect` as its ProxyCommand.
MUST_USE status git_ssh_command(buffer *out);
