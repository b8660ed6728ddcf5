#include "cli/command.h"

#include "cli/output.h"
#include "vault/store/client_tokens.h"

// By name. A secret that has since been removed has null.
static json_t *standins_of(const json_t *entry, const secret_list *all, const home *where) {
    json_t *standins = json_object();
    const json_t *names = json_object_get(entry, "secrets");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_view(json_array_get(names, i)).data;
        const secret *item = secret_list_choose(all, name, where->project.text, where->repository.text);
        json_object_set_new(standins, name, item ? json_string(item->standin) : json_null());
    }
    return standins;
}

static status run(invocation *call) {
    OWNED(vault_close) vault *store = NULL;
    status opened = vault_open(&call->home, VAULT_EXISTING, &store);
    if (opened)
        return opened == STATUS_NOT_FOUND ? STATUS_OK : opened;
    CLEANUP(output_table_free) output_table rows = {0};
    const char *name = NULL, *secret_name = NULL;
    json_t *entry = NULL, *unused = NULL;
    json_object_foreach (client_tokens_get(vault_view(store)), name, entry) {
        OWNED(json_decref)
        json_t *standins = standins_of(entry, &vault_view(store)->secrets, &call->home);
        if (invocation_has(call, "json")) {
            TRY(output_json(json_pack("{ss sO sO}", "name", name, "created",
                                      json_object_get(entry, "created"), "standins", standins)));
            continue;
        }
        output_table_cell(&rows, "%s", name);
        output_table_cell(&rows, "%.*s", SLICE_ARGS(json_member_text(entry, "created")));
        json_object_foreach (standins, secret_name, unused)
            output_table_cell(&rows, "%s", secret_name);
        output_table_end_row(&rows);
    }
    return output_table_print(&rows);
}

const command command_client_list = {
    .name = "client list",
    .group = GROUP_PROXY,
    .summary = "List the clients that have a token",
    .flags = (const flag[]){{"json", NULL, "print one JSON object a line", false}, {0}},
    .example = "stile client list\n",
    .run = run,
};
