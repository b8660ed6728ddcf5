#include "cli/accept/needed_secrets.h"

#include "base/os/child.h"
#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "cli/arguments.h"
#include "cli/secret_view.h"
#include "vault/secret/admission.h"
#include "vault/store/providers.h"
#include "vault/store/vault.h"

typedef struct {
    const home *home;
    const rule_files *rules;
    bool asks;
} inquiry;

static bool is_well_known(const char *name, buffer *pins) {
    CLEANUP(secret_free) secret trial = {0};
    if (provider_pin(name, &trial) || !trial.pin_count)
        return false;
    secret_view_pins(&trial, pins);
    return true;
}

static void tell_of(const char *name) {
    CLEANUP(buffer_free) buffer pins = {0};
    terminal_notice("this project needs the secret %s; to store it: stile secret set %s%s --project", name,
                    name, is_well_known(name, &pins) ? "" : " --host HOST");
}

void needed_secrets_report(const rule_files *rules, const secret_list *secrets) {
    for (size_t i = 0; i < rules->needed_secrets.count; i++) {
        const char *name = rules->needed_secrets.items[i];
        if (!secret_list_find_named(secrets, slice_of(name)) && !getenv(name))
            tell_of(name);
    }
}

// STATUS_WAITING if the owner leaves it for later.
static status ask_for(const home *where, const char *name) {
    CLEANUP(buffer_free) buffer pins = {0}, question = {0}, typed = {0};
    TRY(admit_name(name));
    bool is_known = is_well_known(name, &pins);
    buffer_printf(&question, "This project needs the secret %s", name);
    if (is_known)
        buffer_printf(&question, ", for %s. Store it now? [y/N] ", buffer_text(&pins));
    else
        buffer_put_text(&question, ". The one host that it may go to (Enter skips): ");
    if (is_known ? !prompt_agrees(buffer_text(&question))
                 : !prompt_line(buffer_text(&question), &typed) || !slice_trim(buffer_view(&typed)).length)
        return STATUS_WAITING;
    OWNED(free) char *named = text_copy(slice_of(name)), *pinned = text_copy(slice_trim(buffer_view(&typed)));
    TRY(named && pinned ? STATUS_OK : failure_memory());
    char *words[] = {named, (char[]){"--project"}, is_known ? NULL : (char[]){"--host"}, pinned, NULL};
    CLEANUP(arguments_free) invocation call = {0};
    TRY(arguments_parse(&command_secret_set, words, &call));
    call.home = *where;
    return command_secret_set.run(&call);
}

static status settle(const void *context, buffer *unused) {
    (void)unused;
    const inquiry *self = context;
    OWNED(vault_close) vault *opened = NULL;
    CLEANUP(secret_list_free) secret_list stored = {0};
    status result = vault_open(self->home, VAULT_EXISTING, &opened);
    if (result != STATUS_NOT_FOUND)
        TRY(result ? result : vault_secrets_for(opened, self->home, &stored));
    for (size_t i = 0; i < self->rules->needed_secrets.count; i++) {
        const char *name = self->rules->needed_secrets.items[i];
        if (secret_list_find_named(&stored, slice_of(name)))
            continue;
        result = self->asks ? ask_for(self->home, name) : STATUS_WAITING;
        if (result && result != STATUS_WAITING)
            terminal_notice("%s", status_message());
        if (result)
            tell_of(name);
    }
    return STATUS_OK;
}

status needed_secrets_settle(const home *where, bool asks) {
    CLEANUP(rule_files_free) rule_files rules = {0};
    CLEANUP(buffer_free) buffer nothing = {0};
    TRY(rule_files_load(where, &rules));
    status result =
        rules.needed_secrets.count ? child_ask(settle, &(inquiry){where, &rules, asks}, &nothing) : STATUS_OK;
    return result == STATUS_WAITING ? failure(STATUS_SYSTEM, "the process that asks for secrets was killed")
                                    : result;
}
