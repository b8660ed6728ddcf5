#include "cli/command.h"

#include "base/os/terminal.h"
#include "cli/log/change.h"
#include "cli/output.h"
#include "vault/secret/admission.h"
#include "vault/store/client_tokens.h"

typedef struct {
    const invocation *call;
    client_name name;
    buffer *token;
} addition;

static status add(vault_contents *contents, void *context) {
    const addition *wanted = context;
    OWNED(json_decref) json_t *names = json_array();
    const char *name = NULL;
    for (size_t cursor = 0; (name = invocation_next(wanted->call, "secret", &cursor));) {
        TRY(admit_name(name));
        if (!secret_list_choose(&contents->secrets, name, wanted->call->home.project.text,
                                wanted->call->home.repository.text))
            return failure(STATUS_INVALID, "there is no secret named %s here; `stile secret list` shows them",
                           name);
        if (json_array_append_new(names, json_string(name)))
            return failure_memory();
    }
    return client_tokens_add(contents, &wanted->name, names, wanted->token);
}

static status run(invocation *call) {
    CLEANUP(buffer_free) buffer token = {0};
    addition wanted = {.call = call, .token = &token};
    TRY(home_choose_client(&call->home, call->operands[0]));
    TRY(client_name_read(slice_of(call->operands[0]), &wanted.name));
    OWNED(vault_close) vault *store = NULL;
    TRY(vault_open(&call->home, VAULT_CREATE, &store));
    TRY(vault_change(store, add, &wanted));
    output_line("%s", buffer_text(&token));
    terminal_notice("the token is shown only now; use it as in http://%s:TOKEN@HOST:8877", wanted.name.text);
    return log_change_vault(&call->home, store, "client_added", json_pack("{ss}", "name", wanted.name.text));
}

const command command_client_add = {
    .name = "client add",
    .group = GROUP_PROXY,
    .summary = "Issue a token to a container, a VM or a teammate",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"secret", "NAME", "let it use this secret; it has none otherwise", true}, {0}},
    .details = "Prints the token. The client has your rules, and those that `allow` and `deny` add with "
               "--client NAME.\n",
    .example = "stile client add ci --secret OPENAI_API_KEY\nstile allow pypi.org --client ci\n",
    .run = run,
};
