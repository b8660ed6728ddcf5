#include "proxy/keeper/settings/secret_table.h"

#include "proxy/keeper/settings/inside_logins.h"
#include "vault/secret/kind_source.h"

status secret_table_open(secret_table *self) {
    TRY(vault_open(self->reach.home, VAULT_CREATE, &self->vault));
    const char *required = policy_get_settings(self->reach.rules->policy)->key_source;
    if (required && strcmp(required, vault_key_source(self->vault)) != 0)
        return failure(STATUS_INVALID,
                       "the managed rules require the key source %s; run `stile secret rekey %s`", required,
                       required);
    return STATUS_OK;
}

bool secret_table_follow_logins(secret_table *self) {
    return self->privacy && self->privacy->keeps_logins && agent_logins_follow(&self->logins, self->reach);
}

// The parent's password is always loaded, whichever secrets a run has chosen.
static status add_password(const secret_table *self, const secret_list *inherited, secret_list *out) {
    slice name = policy_get_settings(self->reach.rules->policy)->upstream.secret;
    const secret_list *sources[] = {&vault_view(self->vault)->secrets, inherited};
    for (size_t i = 0; i < COUNT(sources); i++)
        for (const secret *each = sources[i]->items; each && each < sources[i]->items + sources[i]->count;
             each++)
            if (slice_is(name, each->name) &&
                secret_list_choose(sources[i], each->name, self->reach.home->project.text,
                                   self->reach.home->repository.text) == each)
                TRY(secret_list_put_copy(out, each));
    return STATUS_OK;
}

status secret_table_add_password(secret_table *self, const secret_list *inherited) {
    return add_password(self, inherited, &self->in_use);
}

secret *secret_table_find_fetched(const secret_table *self, slice name) {
    for (size_t i = 0; i < self->in_use.count; i++)
        if (source_of(&self->in_use.items[i]) && slice_is(name, self->in_use.items[i].name))
            return &self->in_use.items[i];
    return NULL;
}

// A value that was fetched from a source is in no file, so it moves to the new list if its
// secret is unchanged.
static void keep_fetched_values(secret_table *self, secret_list *loaded) {
    for (size_t i = 0; i < loaded->count; i++) {
        secret *now = &loaded->items[i],
               *before = source_of(now) ? secret_table_find_fetched(self, slice_of(now->name)) : NULL;
        if (!before || before->changed != now->changed || strcmp(before->standin, now->standin) != 0)
            continue;
        secret unused = *now;
        *now = *before;
        *before = unused;
    }
}

status secret_table_choose(secret_table *self, const secret_list *inherited) {
    CLEANUP(secret_list_free) secret_list chosen = {0};
    TRY(vault_secrets_for(self->vault, self->reach.home, &chosen));
    secret_table_follow_logins(self);
    for (size_t i = 0; i < self->logins.secrets.count; i++)
        TRY(secret_list_put_copy(&chosen, &self->logins.secrets.items[i]));
    if (self->privacy && self->privacy->keeps_logins)
        TRY(inside_logins_await(&self->logins, self->reach.rules, self->privacy->agent, &chosen));
    inside_logins_drop_others(&chosen);
    if (self->privacy)
        TRY(self->privacy->choose_secrets(self->privacy->choosing, self->reach.rules, &chosen));
    TRY(add_password(self, inherited, &chosen));
    if (!self->privacy)
        client_table_load(&self->clients, self->reach.home, vault_view(self->vault), self->pace);
    keep_fetched_values(self, &chosen);
    secret_list old = self->in_use;
    self->in_use = chosen;
    chosen = old;
    if (self->issuer)
        issuer_free(TAKE(self->issuer));
    return STATUS_OK;
}

status secret_table_sign_leaf(secret_table *self, const host *name, slice public_key, buffer *out) {
    const vault_contents *contents = vault_view(self->vault);
    if (!self->issuer)
        TRY(issuer_new(contents->ca_key, contents->ca_certificate, &self->issuer));
    return issuer_sign(self->issuer, name, public_key, clock_wall(), out);
}

void secret_table_free(secret_table *self) {
    client_table_free(&self->clients);
    agent_logins_free(&self->logins);
    if (self->issuer)
        issuer_free(self->issuer);
    if (self->vault)
        vault_close(self->vault);
    secret_list_free(&self->in_use);
}
