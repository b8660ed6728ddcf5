#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/log/change.h"

static status run(invocation *call) {
    const char *source = call->operands[0];
    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_EXISTING, &store));
    TRY(vault_rekey(store, &call->home, slice_of(source), invocation_value(call, "passphrase-file")));
    terminal_notice("the vault has a new key, from: %s. Restart any running proxy, which cannot follow "
                    "changes until then",
                    source);
    return log_change_vault(&call->home, store, "vault_rekeyed", json_pack("{ss}", "key_source", source));
}

const command command_secret_rekey = {
    .name = "secret rekey",
    .group = GROUP_SECRETS,
    .summary = "Seal the vault under a new key, from any key source",
    .operands = "keyring|passphrase|file",
    .least_operands = 1,
    .most_operands = 1,
    .flags =
        (const flag[]){{"passphrase-file", "FILE", "the new passphrase, in place of asking", false}, {0}},
    .details = "The old key is then removed, so a plain copy of the old vault no longer opens.\n",
    .example = "stile secret rekey passphrase\n",
    .run = run,
};
