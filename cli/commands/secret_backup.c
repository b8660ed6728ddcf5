#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/log/change.h"
#include "config/agent_path.h"
#include "vault/store/backup.h"

static status run(invocation *call) {
    const char *path = call->operands[0];
    if (file_stamp(path))
        return failure(STATUS_INVALID, "%s exists; remove it, or choose another name", path);
    agent_reach reach = {&call->home, NULL};
    file_path real;
    TRY(agent_path_resolve(reach, path, LINKS_REFUSED, &real));
    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_EXISTING, &store));
    CLEANUP(buffer_free) buffer sealed = {0};
    TRY(backup_seal(vault_view(store), invocation_value(call, "passphrase-file"), &sealed));
    // A backup is a way to read every value, so it is logged before it is written.
    TRY(log_change_vault(&call->home, store, "vault_backed_up",
                         json_pack("{so}", "file", json_from_slice(slice_of(path)))));
    TRY(agent_path_replace(reach, real.text, buffer_view(&sealed), 0600));
    terminal_notice("wrote %zu secrets and the CA to %s", vault_view(store)->secrets.count, path);
    return STATUS_OK;
}

const command command_secret_backup = {
    .name = "secret backup",
    .group = GROUP_SECRETS,
    .summary = "Write a copy of the vault that a passphrase opens",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"passphrase-file", "FILE", "the backup's passphrase, in place of asking", false},
                            {0}},
    .example = "stile secret backup ~/stile.backup\n",
    .run = run,
};
