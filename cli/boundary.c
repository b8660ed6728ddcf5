#include "cli/boundary.h"

#include "base/os/terminal.h"
#include "vault/store/vault.h"

status boundary_load(const home *where, boundary *out) {
    TRY(rule_files_load(where, &out->files));
    OWNED(vault_close) vault *opened = NULL;
    status result = vault_open(where, VAULT_EXISTING, &opened);
    if (result == STATUS_OK)
        return vault_secrets_for(opened, where, &out->secrets);
    if (result != STATUS_NOT_FOUND)
        terminal_notice("pins are left out: %s", status_message());
    return STATUS_OK;
}

explainer boundary_get_explainer(const boundary *self) {
    static const exception_list none = {0};
    return (explainer){self->files.policy, &self->secrets, &none};
}

void boundary_free(boundary *self) {
    rule_files_free(&self->files);
    secret_list_free(&self->secrets);
}
