#include "cli/command.h"

#include "base/os/terminal.h"
#include "cli/log/change.h"
#include "vault/store/client_tokens.h"

static status remove_named(vault_contents *contents, void *name) {
    return client_tokens_remove(contents, name);
}

static status run(invocation *call) {
    client_name name;
    TRY(client_name_read(slice_of(call->operands[0]), &name));
    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_EXISTING, &store));
    TRY(vault_change(store, remove_named, &name));
    terminal_notice("revoked the token of %s", name.text);
    return log_change_vault(&call->home, store, "client_removed", json_pack("{ss}", "name", name.text));
}

const command command_client_rm = {
    .name = "client rm",
    .group = GROUP_PROXY,
    .summary = "Revoke a client's token",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .details = "Its connections are closed. Its rules are kept, for a new token of the same name.\n",
    .example = "stile client rm ci\n",
    .run = run,
};
