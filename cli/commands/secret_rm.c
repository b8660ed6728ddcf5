#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/log/change.h"
#include "vault/store/oauth.h"
#include "vault/store/vault.h"

typedef struct {
    const invocation *call;
    const char *project;
} removal;

// No message quotes the operand until it is known to be a secret's name: it could be a value.
static status remove_named(vault_contents *contents, void *context) {
    const removal *wanted = context;
    const invocation *call = wanted->call;
    const char *name = call->operands[0], *project = wanted->project;
    bool in_project = invocation_has(call, "project");
    secret *found = secret_list_find(&contents->secrets, name, in_project ? project : NULL);
    if (found) {
        oauth_remove_with_partner(&contents->secrets, found);
        return STATUS_OK;
    }
    if (secret_list_find(&contents->secrets, name, in_project ? NULL : project))
        return failure(STATUS_NOT_FOUND, "%s is %s", name,
                       in_project ? "not this project's; leave out --project"
                                  : "this project's; add --project");
    return failure(STATUS_NOT_FOUND,
                   "there is no secret of that name here; `stile secret list` shows them all");
}

static status run(invocation *call) {
    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_EXISTING, &store));
    removal wanted = {call, vault_project_of(store, &call->home, call->operands[0])};
    TRY(vault_change(store, remove_named, &wanted));
    log_change_secret(&call->home, store, call->operands[0],
                      invocation_has(call, "project") ? wanted.project : NULL);
    terminal_notice("removed %s", call->operands[0]);
    return STATUS_OK;
}

const command command_secret_rm = {
    .name = "secret rm",
    .group = GROUP_SECRETS,
    .summary = "Remove a secret from the vault",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"project", NULL, "remove this project's secret, not the user's", false}, {0}},
    .details = "The key stays valid with its provider: revoke it there.\nBoth tokens of an OAuth login go "
               "together.\n",
    .example = "stile secret rm OPENAI_API_KEY\n",
    .run = run,
};
