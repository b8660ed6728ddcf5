// The secrets that `secret` lines name. A line gives only the name: the owner gives the value and its host.
#pragma once

#include "config/rule_files.h"
#include "vault/secret/secret.h"

// Says which of them are neither among `secrets` nor in the environment.
void needed_secrets_report(const rule_files *rules, const secret_list *secrets);
// With `asks`, asks at the terminal for each that the vault lacks, and stores it for this project. Then
// reports the rest. The vault is opened in a child, and only if a line names a secret.
MUST_USE status needed_secrets_settle(const home *where, bool asks);
