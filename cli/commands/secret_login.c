#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/log/change.h"
#include "vault/store/oauth.h"
#include "vault/store/vault.h"

typedef struct {
    const char *name, *project;
    milliseconds until;
} consent;

static status give(vault_contents *contents, void *context) {
    const consent *given = context;
    oauth_login login;
    TRY(oauth_find(&contents->secrets, slice_of(given->name), given->project, &login));
    oauth_expect_login(&login, given->until);
    return STATUS_OK;
}

static status run(invocation *call) {
    const char *span = invocation_has(call, "for") ? invocation_value(call, "for") : "10m";
    milliseconds duration = 0;
    TRY(clock_parse_duration(slice_of(span), &duration));
    if (duration > HOURS(1))
        return failure(STATUS_INVALID, "--for is at most 1h; run this just before you log in");
    bool cancels = invocation_has(call, "cancel");
    consent given = {call->operands[0], NULL, cancels ? 0 : clock_wall() + duration};
    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_EXISTING, &store));
    given.project = invocation_has(call, "project") ? vault_project_of(store, &call->home, given.name) : NULL;
    TRY(vault_change(store, give, &given));
    log_change_secret(&call->home, store, given.name, given.project);
    if (cancels)
        terminal_notice("no login to %s will be taken", given.name);
    else
        terminal_notice("the next login to %s within %s will be stored; log in now, then check that the "
                        "account is yours",
                        given.name, span);
    return STATUS_OK;
}

const command command_secret_login = {
    .name = "secret login",
    .group = GROUP_SECRETS,
    .summary = "Let one OAuth login through, and store its tokens",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .flags =
        (const flag[]){
            {"for", "DURATION", "how long to wait for it (10m; at most 1h)", false},
            {"cancel", NULL, "stop waiting", false},
            {"project", NULL, "this project's login, not the user's", false},
            {0},
        },
    .details = "Run this, then log in with the agent's own client. A refresh needs no consent.\n",
    .example = "stile secret login ACME\n",
    .run = run,
};
