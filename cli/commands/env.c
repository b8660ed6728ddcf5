#include "base/encoding.h"
#include "base/names/server_kind.h"
#include "base/os/terminal.h"
#include "cli/clients/client_variables.h"
#include "cli/clients/serving.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/run/masking.h"
#include "vault/secret/admission.h"
#include "vault/store/standin.h"

#include <stdio.h>
#include <unistd.h>

static void put_for_sh(const char *name, slice value, buffer *out) {
    buffer_printf(out, "export %s=", name);
    shell_quote(value, out);
}

static void put_escaped(slice value, char quote, slice special, buffer *out) {
    buffer_put_byte(out, quote);
    for (size_t i = 0; i < value.length; i++) {
        if (slice_contains(special, value.data[i]))
            buffer_put_byte(out, '\\');
        buffer_put_byte(out, value.data[i]);
    }
    buffer_put_byte(out, quote);
}

static void put_for_fish(const char *name, slice value, buffer *out) {
    buffer_printf(out, "set -gx %s ", name);
    put_escaped(value, '\'', SLICE("\\'"), out);
    buffer_put_byte(out, ';');
}

// Quoted only where it must be: Docker's --env-file takes quotes as part of the value.
static void put_for_dotenv(const char *name, slice value, buffer *out) {
    CLEANUP(buffer_free) buffer quoted = {0};
    shell_quote(value, &quoted);
    buffer_printf(out, "%s=", name);
    if (!value.length || slice_equal(buffer_view(&quoted), value))
        buffer_put(out, value);
    else
        put_escaped(value, '"', SLICE("\\\"$`"), out);
}

typedef struct {
    const char *name;
    void (*put)(const char *name, slice value, buffer *out); // NULL for JSON
} format;

static status find_format(const char *name, const format **out) {
    static const format formats[] = {
        {"sh", put_for_sh}, {"fish", put_for_fish}, {"dotenv", put_for_dotenv}, {"json", NULL}};
    for (*out = formats; *out < formats + COUNT(formats); ++*out)
        if (strcmp((*out)->name, name ? name : "sh") == 0)
            return STATUS_OK;
    return failure(STATUS_INVALID, "--format takes sh, fish, dotenv or json");
}

static status print(json_t *variables, const format *chosen) {
    if (!chosen->put)
        return output_json(json_incref(variables));
    CLEANUP(buffer_free) buffer text = {0};
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (variables, name, value) {
        chosen->put(name, json_view(value), &text);
        buffer_put_byte(&text, '\n');
    }
    TRY(buffer_status(&text));
    (void)fputs(buffer_text(&text), stdout);
    return STATUS_OK;
}

// An exported URL has a name that no secret has, so it would keep its password.
static status add_database_urls(const secret_list *secrets, json_t *variables) {
    for (char **each = environ; *each; each++) {
        slice given = slice_of(*each);
        OWNED(free) char *name = text_copy(slice_cut(&given, '='));
        if (!name || server_kind_of_url(given) != SERVER_POSTGRES || admit_name(name) ||
            json_object_get(variables, name))
            continue;
        CLEANUP(buffer_free) buffer url = {0};
        buffer_put(&url, given);
        masking_replace_values(&url, secrets);
        TRY(buffer_status(&url));
        const secret *owner = standin_find(secrets, buffer_view(&url));
        if (owner && secret_is_for_postgres(owner) &&
            json_object_set_new(variables, name, json_from_slice(buffer_view(&url))))
            return failure_memory();
    }
    return STATUS_OK;
}

static status run(invocation *call) {
    const format *chosen = NULL;
    TRY(find_format(invocation_value(call, "format"), &chosen));
    OWNED(vault_close) vault *opened = NULL;
    TRY(vault_open(&call->home, VAULT_CREATE, &opened));
    endpoint address;
    file_path project;
    TRY(serving_find(&call->home, &address, &project));
    if (strcmp(project.text, call->home.project.text) != 0 &&
        (file_stamp(call->home.project_rules.text) || file_stamp(call->home.accepted_rules.text)))
        terminal_notice("the proxy was started in %s, so this project's rules do not apply; start one here",
                        project.text);
    CLEANUP(secret_list_free) secret_list secrets = {0};
    home served = call->home;
    TRY(home_choose_project(&served, project.text));
    TRY(vault_secrets_for(opened, &served, &secrets));
    OWNED(json_decref) json_t *variables = NULL;
    TRY(client_variables_make(&(client_setup){&call->home, endpoint_format(&address).text,
                                              vault_view(opened)->ca_certificate, &secrets, NULL, false},
                              &variables));
    TRY(add_database_urls(&secrets, variables));
    return print(variables, chosen);
}

const command command_env = {
    .name = "env",
    .group = GROUP_PROXY,
    .summary = "Print the variables for a client of the running proxy",
    .flags = (const flag[]){{"format", "FORMAT", "sh (the default), fish, dotenv or json", false}, {0}},
    .details =
        "They name the proxy, a bundle of your root certificates and stile's CA, and a stand-in for each\n"
        "secret, and set up git, Java and wget, which need more. No secret's value is among them.\n",
    .example = "eval \"$(stile env)\"\nstile env --format fish | source\n",
    .run = run,
};
