#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "base/utf8.h"
#include "cli/ask_registries.h"
#include "cli/command.h"
#include "cli/databases/password_setting.h"
#include "cli/log/change.h"
#include "cli/output.h"
#include "cli/pin_advice.h"
#include "cli/secret_source.h"
#include "cli/secret_view.h"
#include "vault/secret/admission.h"
#include "vault/secret/members.h"
#include "vault/sources/source.h"
#include "vault/store/providers.h"
#include "vault/store/rotation.h"
#include "vault/store/vault.h"

#include <unistd.h>

typedef struct {
    const invocation *call;
    const char *name, *project;
    slice value;
    bool existed;
    secret_source *source; // or NULL; the vault takes it
    password_setting password;
} setting;

static void setting_free(setting *self) {
    password_setting_free(&self->password);
    if (self->source)
        source_free(self->source);
}

static status narrow(const invocation *call, pin *out) {
    const char *methods = invocation_value(call, "methods"), *path = invocation_value(call, "path");
    if (methods)
        TRY(scope_set_methods(&out->scope, slice_of(methods)));
    CLEANUP(buffer_free) buffer repositories = {0};
    const char *text = NULL;
    for (size_t cursor = 0; (text = invocation_next(call, "repo", &cursor));)
        buffer_printf(&repositories, "%s%s", buffer_length(&repositories) ? "," : "", text);
    if (invocation_has(call, "repo")) {
        free(TAKE(out->repositories));
        TRY(repository_parse_patterns(buffer_view(&repositories), &out->repositories));
    }
    return path ? scope_set_path(&out->scope, slice_of(path)) : STATUS_OK;
}

// With --host the flags describe the secret afresh. Without it, each changes only what it names. With --add,
// the pins and places that it has stay as they are.
static status apply_flags(const setting *wanted, secret *out) {
    const invocation *call = wanted->call;
    bool adds = invocation_has(call, "add") || wanted->password.joins;
    bool afresh = invocation_has(call, "host") && !adds;
    if (adds && !invocation_has(call, "host") &&
        (invocation_has(call, "methods") || invocation_has(call, "path") || invocation_has(call, "repo")))
        return failure(STATUS_INVALID,
                       "with --add, --methods, --path and --repo narrow only the new pins; give --host");
    if (afresh)
        secret_clear_pins(out);
    if (afresh || (invocation_has(call, "in") && !adds))
        secret_clear_places(out);
    out->shared = invocation_has(call, "shared") || (out->shared && !afresh);

    size_t untouched = adds ? out->pin_count : 0;
    const char *text = NULL;
    for (size_t cursor = 0; (text = invocation_next(call, "host", &cursor));) {
        pin *added = NULL;
        TRY(secret_add_pin(out, &added));
        TRY(target_parse(slice_of(text), &added->target));
        TRY(admit_target(&added->target));
    }
    if (!out->pin_count && !wanted->password.is_for_postgres)
        TRY(provider_pin(call->operands[0], out));
    for (size_t i = untouched; i < out->pin_count; i++)
        TRY(narrow(call, &out->pins[i]));
    for (size_t cursor = 0; (text = invocation_next(call, "in", &cursor));) {
        place *added = NULL;
        TRY(secret_add_place(out, &added));
        TRY(place_parse(slice_of(text), added));
        TRY(admit_place(added));
    }
    TRY(password_setting_apply(&wanted->password, out));
    secret_drop_repeats(out);
    return STATUS_OK;
}

static status failure_unpinned(const char *name) {
    provider known;
    if (provider_find(name, &known) && known.own_host.length)
        return failure(STATUS_INVALID,
                       "each customer of %.*s has a host of their own; add yours, as in --host %.*s",
                       SLICE_ARGS(known.service), SLICE_ARGS(known.own_host));
    if (provider_find(name, &known))
        return failure(STATUS_INVALID,
                       "no HTTPS registry is known for %.*s; add --host with the registry's host",
                       SLICE_ARGS(known.service));
    TRY(password_setting_check_unpinned(name));
    return failure(STATUS_INVALID,
                   "a new secret needs the host that it may go to; add --host, as in --host api.example.com");
}

// Finds what it can before the owner is asked to type anything. May leave the vault open.
static status check_early(setting *wanted, vault **store) {
    TRY(admit_name(wanted->name));
    TRY(password_setting_begin(&wanted->password));
    wanted->name = wanted->password.name;
    if (!utf8_is_valid(slice_of(wanted->project)))
        return failure(STATUS_INVALID, "the project's path is not UTF-8; rename it, or leave out --project");
    if (!invocation_has(wanted->call, "host"))
        TRY(ask_registries_for_secret(&wanted->call->home, wanted->name));
    CLEANUP(secret_free) secret trial = {0};
    TRY(apply_flags(wanted, &trial));
    if (trial.pin_count)
        return STATUS_OK;
    status opened = vault_open(&wanted->call->home, VAULT_EXISTING, store);
    if (opened)
        return opened == STATUS_NOT_FOUND ? failure_unpinned(wanted->name) : opened;
    const char *project =
        wanted->project ? vault_project_of(*store, &wanted->call->home, wanted->name) : NULL;
    return secret_list_find(&vault_view(*store)->secrets, wanted->name, project)
               ? STATUS_OK
               : failure_unpinned(wanted->name);
}

static status read_value(const char *name, buffer *typed, slice *out) {
    char question[SECRET_NAME_MAX + 32];
    text_format(question, sizeof question, "Value of %s (not shown): ", name);
    status result =
        isatty(STDIN_FILENO) ? prompt_hidden(question, typed) : descriptor_read_all(STDIN_FILENO, typed);
    if (result)
        return failure(result == STATUS_TOO_LARGE ? STATUS_INVALID : result, "cannot read the value: %s",
                       status_message());
    *out = slice_without_line_end(buffer_view(typed));
    slice_skip(out, SLICE("\xef\xbb\xbf")); // an editor's byte order mark
    return admit_value(*out);
}

static const char *find_project(const setting *wanted, const vault *store) {
    return wanted->project ? vault_project_of(store, &wanted->call->home, wanted->name) : NULL;
}

// The value may be a database's URL, of which only the password is stored, and under another name.
static status settle(setting *wanted, const vault *store) {
    TRY(password_setting_take(&wanted->password, wanted->value, wanted->source != NULL,
                              &vault_view(store)->secrets, find_project(wanted, store)));
    wanted->value = wanted->password.value;
    wanted->project = find_project(wanted, store);
    return STATUS_OK;
}

static status store_secret(vault_contents *contents, void *context) {
    setting *wanted = context;
    secret *chosen = secret_list_find(&contents->secrets, wanted->name, wanted->project);
    wanted->existed = chosen != NULL;
    if (!chosen) {
        TRY(secret_list_add(&contents->secrets, &chosen));
        TRY(member_copy_text(wanted->name, &chosen->name));
        TRY(member_copy_text(wanted->project, &chosen->project));
    }
    TRY(apply_flags(wanted, chosen));
    if (!chosen->pin_count)
        return failure_unpinned(wanted->name);
    TRY(rotation_set_value(chosen, &contents->secrets, wanted->value, clock_wall()));
    secret_drop_kind(chosen, &kind_source);
    return wanted->source ? source_attach(chosen, TAKE(wanted->source)) : STATUS_OK;
}

static void warn_of_other_hosts(const provider *known) {
    for (slice variables = known->elsewhere; variables.length;) {
        OWNED(free) char *name = text_copy(slice_next_word(&variables));
        if (name && provider_is_elsewhere(known, slice_of(getenv(name))))
            terminal_notice("warning: %s is set; if the key is for another host, set it again with --host",
                            name);
    }
}

// The list of public suffixes does not have these services' domains.
static void warn_of_wildcards(const secret *stored, const provider *known) {
    for (size_t i = 0; i < stored->pin_count; i++)
        if (stored->pins[i].target.kind == TARGET_SUBDOMAINS)
            terminal_notice("warning: %s may cover other customers' hosts; set it again with --host %.*s",
                            stored->pins[i].target.text, SLICE_ARGS(known->own_host));
}

// The secret is stored by now, so nothing here is a failure.
static void advise(const setting *wanted, const secret *stored, const secret_list *all) {
    password_setting_advise(&wanted->password, stored, all);
    if (wanted->value.length < SECRET_VALUE_SHORT)
        terminal_notice("warning: the value is short, so redaction may also replace the same text where it "
                        "occurs by chance");
    if (slice_trim(wanted->value).length != wanted->value.length)
        terminal_notice("warning: the value starts or ends with a space; if that is a slip, set it again");
    provider known;
    bool is_by_name = !wanted->existed && !invocation_has(wanted->call, "host");
    bool is_known = provider_find(wanted->name, &known);
    if (is_known && is_by_name)
        warn_of_other_hosts(&known);
    if (is_known && known.own_host.length)
        warn_of_wildcards(stored, &known);
    pin_advice_give(&wanted->call->home, stored,
                    is_by_name ||
                        (wanted->password.is_for_postgres && !invocation_has(wanted->call, "json")));
}

static status run(invocation *call) {
    CLEANUP(setting_free)
    setting wanted = {call, .name = call->operands[0], .password = {.call = call},
                      .project = invocation_has(call, "project") ? call->home.repository.text : NULL};
    OWNED(vault_close) vault *store = NULL;
    TRY(check_early(&wanted, &store));
    CLEANUP(buffer_free) buffer typed = {.ceiling = SECRET_VALUE_MAX + sizeof "\r\n"};
    TRY(secret_source_read(call, &wanted.source, &typed));
    wanted.value = buffer_view(&typed);
    if (!wanted.source)
        TRY(read_value(call->operands[0], &typed, &wanted.value));
    if (!store)
        TRY(vault_open(&call->home, VAULT_CREATE, &store));
    TRY(settle(&wanted, store));
    TRY(vault_change(store, store_secret, &wanted));
    log_change_secret(&call->home, store, wanted.name, wanted.project);

    const secret *stored = secret_list_find(&vault_view(store)->secrets, wanted.name, wanted.project);
    CLEANUP(buffer_free) buffer pins = {0};
    secret_view_pins(stored, &pins);
    terminal_notice("%s %s%s, pinned to %s", wanted.existed ? "updated" : "stored", stored->name,
                    secret_is_for_postgres(stored) ? " for PostgreSQL" : "", buffer_text(&pins));
    advise(&wanted, stored, &vault_view(store)->secrets);
    return invocation_has(call, "json") ? output_json(secret_view_json(stored)) : STATUS_OK;
}

const command command_secret_set = {
    .name = "secret set",
    .group = GROUP_SECRETS,
    .summary = "Store a secret, or give it a new value",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .flags =
        (const flag[]){
            {"host", "TARGET", "pin it to this host", true},
            {"in", "PLACE",
             "also swap in header:NAME, query:NAME, path, form:FIELD or json:POINTER; or postgres", true},
            {"add", NULL, "keep the pins and places that it has", false},
            {"methods", "LIST", "only for these methods, like GET,HEAD", false},
            {"path", "PATTERN", "only for these paths, like /v1/**", false},
            {"repo", "OWNER/NAME", "only for requests about this repository on GitHub", true},
            SECRET_SOURCE_FLAGS,
            {"shared", NULL, "let other credentials go to its hosts too", false},
            {"project", NULL, "only for this repository or directory", false},
            {"json", NULL, "print it as `secret list --json` does, but for last_used", false},
            {0},
        },
    .details = "The value is typed unseen or read from standard input, and is never an argument.\n"
               "A well-known name, such as GITHUB_TOKEN, needs no --host.\n"
               "With --in postgres it is a password for PostgreSQL, at port 5432 unless --host has another.\n"
               "Setting a secret again keeps its stand-in, and its pins unless flags change them.\n",
    .example = "stile secret set OPENAI_API_KEY\n"
               "gh auth token | stile secret set GH_TOKEN --host api.github.com --methods GET\n"
               "gh auth token | stile secret set GH_TOKEN --repo acme/site --project\n"
               "stile secret set PGPASSWORD --host db.example.com:5432 --in postgres\n",
    .run = run,
};
