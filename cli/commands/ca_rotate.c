#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/log/change.h"
#include "vault/store/certificate.h"

static status replace_ca(vault_contents *contents, void *unused) {
    (void)unused;
    secret_value_free(TAKE(contents->ca_key));
    free(TAKE(contents->ca_certificate));
    return certificate_make_ca(&contents->ca_key, &contents->ca_certificate);
}

static status run(invocation *call) {
    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_EXISTING, &store));
    TRY(vault_change(store, replace_ca, NULL));
    terminal_notice("there is a new CA. Evaluate `stile env` again, and restart each `stile run`");
    return log_change_vault(&call->home, store, "ca_rotated", json_object());
}

const command command_ca_rotate = {
    .name = "ca rotate",
    .group = GROUP_SECRETS,
    .summary = "Replace stile's CA with a new one",
    .details = "Running proxies use it for new connections at once, so their clients need the new bundle.\n",
    .example = "stile ca rotate\neval \"$(stile env)\"\n",
    .run = run,
};
