#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/log/change.h"
#include "config/agent_path.h"
#include "vault/store/backup.h"
#include "vault/store/contents.h"

typedef struct {
    vault_contents backup;
    bool into_new, replaces;
    size_t restored;
} restoring;

static void restoring_free(restoring *self) {
    contents_free(&self->backup);
}

static status merge(vault_contents *contents, void *context) {
    restoring *self = context;
    if (self->into_new && !contents->secrets.count) {
        self->restored = self->backup.secrets.count;
        vault_contents made = *contents;
        *contents = self->backup;
        self->backup = made;
        return STATUS_OK;
    }
    for (size_t i = 0; i < self->backup.secrets.count; i++) {
        const secret *saved = &self->backup.secrets.items[i];
        secret *present = secret_list_find(&contents->secrets, saved->name, saved->project);
        if (present && !self->replaces) {
            terminal_notice("kept %s as it is in the vault; --replace takes the backup's", saved->name);
            continue;
        }
        if (present)
            secret_list_remove(&contents->secrets, present);
        OWNED(json_decref) json_t *object = NULL;
        TRY(secret_to_json(saved, &object));
        TRY(secret_list_add_json(&contents->secrets, object));
        self->restored++;
    }
    return STATUS_OK;
}

static status run(invocation *call) {
    const char *path = call->operands[0];
    CLEANUP(buffer_free) buffer file = {0};
    CLEANUP(restoring_free) restoring work = {.replaces = invocation_has(call, "replace")};
    TRY(agent_path_read((agent_reach){&call->home, NULL}, path, LINKS_WITHIN, &file));
    status result = backup_open(buffer_view(&file), invocation_value(call, "passphrase-file"), &work.backup);
    if (result)
        return failure(result, "cannot open the backup %s: %s", path, status_message());
    OWNED(vault_close) vault *store = NULL;
    result = vault_open(&call->home, VAULT_EXISTING, &store);
    work.into_new = result == STATUS_NOT_FOUND;
    TRY(work.into_new ? vault_open(&call->home, VAULT_CREATE, &store) : result);
    TRY(vault_change(store, merge, &work));
    terminal_notice("restored %zu secrets%s", work.restored, work.into_new ? " and the CA" : "");
    return log_change_vault(
        &call->home, store, "vault_restored",
        json_pack("{so sI}", "file", json_from_slice(slice_of(path)), "secrets", (json_int_t)work.restored));
}

const command command_secret_restore = {
    .name = "secret restore",
    .group = GROUP_SECRETS,
    .summary = "Bring back the secrets of a backup",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"replace", NULL, "also those that the vault has already", false},
                            {"passphrase-file", "FILE", "the backup's passphrase, in place of asking", false},
                            {0}},
    .details = "Where there is no vault, it makes one with the backup's CA and audit key too.\n",
    .example = "stile secret restore ~/stile.backup\n",
    .run = run,
};
