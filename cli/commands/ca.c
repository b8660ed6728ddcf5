#include "cli/command.h"
#include "vault/store/vault.h"

#include <stdio.h>

static status run(invocation *call) {
    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_CREATE, &store));
    (void)fputs(vault_view(store)->ca_certificate, stdout);
    return STATUS_OK;
}

const command command_ca = {
    .name = "ca",
    .group = GROUP_SECRETS,
    .summary = "Print the certificate of stile's CA, as PEM",
    .details =
        "It signs the certificates of inspected hosts. Give it to a client that ignores the variables\n"
        "from `stile env`. Keep it out of the system's trust store.\n",
    .example = "stile ca > stile-ca.pem\n",
    .run = run,
};
