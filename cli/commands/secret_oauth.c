#include "base/arena.h"
#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/log/change.h"
#include "cli/pin_advice.h"
#include "vault/store/oauth.h"
#include "vault/store/vault.h"

static status declare(vault_contents *contents, void *wanted) {
    return oauth_declare(&contents->secrets, wanted, clock_wall());
}

static status run(invocation *call) {
    CLEANUP(arena_free) arena memory = {0};
    const char **hosts = arena_allocate(&memory, (call->flag_count + 1) * sizeof(char *));
    if (!hosts)
        return failure_memory();
    for (size_t count = 0, cursor = 0; (hosts[count] = invocation_next(call, "host", &cursor));)
        count++;
    oauth_declaration wanted = {call->operands[0],
                                invocation_has(call, "project") ? call->home.repository.text : NULL,
                                invocation_value(call, "token-url"), hosts};
    // A trial run first, so that a mistake neither creates a vault nor asks for a passphrase.
    CLEANUP(secret_list_free) secret_list trial = {0};
    TRY(oauth_declare(&trial, &wanted, clock_wall()));

    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_CREATE, &store));
    wanted.project = wanted.project ? vault_project_of(store, &call->home, wanted.name) : NULL;
    TRY(vault_change(store, declare, &wanted));
    for (size_t i = 0; i < trial.count; i++)
        log_change_secret(&call->home, store, trial.items[i].name, wanted.project);
    terminal_notice("declared %s and %s" OAUTH_REFRESH_SUFFIX, wanted.name, wanted.name);
    for (size_t i = 0; i < trial.count; i++)
        pin_advice_give(&call->home, &trial.items[i], true);
    terminal_notice("just before you log in, run: stile secret login %s%s", wanted.name,
                    wanted.project ? " --project" : "");
    return STATUS_OK;
}

const command command_secret_oauth = {
    .name = "secret oauth",
    .group = GROUP_SECRETS,
    .summary = "Keep an OAuth login's tokens in the vault",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .flags =
        (const flag[]){
            {"token-url", "URL", "the endpoint that issues the tokens", false},
            {"host", "TARGET", "pin the access token to this host", true},
            {"project", NULL, "only for this repository or directory", false},
            {0},
        },
    .details = "Tokens from the endpoint are stored as NAME and NAME_REFRESH.\n"
               "The agent gets their stand-ins. Declaring a login again keeps its tokens.\n"
               "CLAUDE_LOGIN, CODEX_LOGIN and GEMINI_LOGIN need no flags.\n",
    .example = "stile secret oauth ACME --token-url https://id.acme.test/token --host api.acme.test\n",
    .run = run,
};
