#include "base/os/prompt.h"
#include "cli/command.h"
#include "cli/log/change.h"
#include "cli/output.h"
#include "vault/secret/admission.h"
#include "vault/secret/kind_source.h"

#include <unistd.h>

static status confirm(const char *name) {
    char question[SECRET_NAME_MAX + 64];
    text_format(question, sizeof question,
                "To show the value of %s on this screen, type yes (not shown): ", name);
    CLEANUP(buffer_free) buffer answer = {0};
    TRY(prompt_hidden(question, &answer));
    return slice_is_any_case(buffer_view(&answer), "yes") ? STATUS_OK
                                                          : failure(STATUS_REFUSED, "nothing was shown");
}

static status run(invocation *call) {
    const char *name = call->operands[0];
    TRY(admit_name(name));
    if (!isatty(STDOUT_FILENO))
        return failure(STATUS_INVALID,
                       "a value is shown only on a terminal; to move secrets, use `stile secret backup`");
    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_EXISTING, &store));
    const secret *found =
        secret_list_find(&vault_view(store)->secrets, name,
                         invocation_has(call, "project") ? vault_project_of(store, &call->home, name) : NULL);
    if (!found)
        return failure(
            STATUS_NOT_FOUND,
            "there is no secret %s; `stile secret list` shows them, and a project's needs --project", name);
    if (source_of(found))
        return failure(STATUS_NOT_FOUND, "%s is fetched when it is needed, and the vault has no value for it",
                       name);
    TRY(confirm(name));
    TRY(log_change_vault(&call->home, store, "secret_revealed",
                         json_pack("{ss ss*}", "name", name, "project", found->project)));
    output_line("%.*s", SLICE_ARGS(secret_value_expose(found->value)));
    return STATUS_OK;
}

const command command_secret_reveal = {
    .name = "secret reveal",
    .group = GROUP_SECRETS,
    .summary = "Show a secret's value on the terminal",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"project", NULL, "this project's secret of that name", false}, {0}},
    .details = "It asks first, and shows nothing unless the audit log has recorded it.\n",
    .example = "stile secret reveal OPENAI_API_KEY\n",
    .run = run,
};
