#include "cli/run/secret_choice.h"

#include "vault/secret/admission.h"
#include "vault/secret/members.h"
#include "vault/store/oauth.h"
#include "vault/store/providers.h"
#include "vault/store/rotation.h"

static secret *find_named(const secret_list *secrets, slice name) {
    for (size_t i = 0; i < secrets->count; i++)
        if (slice_is(name, secrets->items[i].name))
            return &secrets->items[i];
    return NULL;
}

static status pin_to(secret *item, slice hosts) {
    secret_clear_pins(item);
    while (hosts.length) {
        pin *added = NULL;
        TRY(secret_add_pin(item, &added));
        if (target_parse(slice_cut(&hosts, ','), &added->target))
            return failure(STATUS_INVALID, "what follows %s@ is not a list of hosts", item->name);
        TRY(admit_target(&added->target));
    }
    return STATUS_OK;
}

// `wanted` is NAME@HOST,HOST, or NAME alone for the pins that the vault has under that name, or
// else the provider's.
static status take_from_environment(slice wanted, secret_list *secrets, json_t *taken) {
    OWNED(free) char *name = text_copy(slice_cut(&wanted, '@'));
    TRY(name ? admit_name(name) : failure_memory());
    slice value = slice_of(getenv(name));
    if (!value.length)
        return failure(STATUS_INVALID, "--secret-from-env %s: that variable is not set", name);
    TRY(admit_value(value));
    secret *item = find_named(secrets, slice_of(name));
    if (!item) {
        TRY(secret_list_add(secrets, &item));
        TRY(member_copy_text(name, &item->name));
    }
    if (wanted.length)
        TRY(pin_to(item, wanted));
    else if (!item->pin_count)
        TRY(provider_pin(name, item));
    if (!item->pin_count)
        return failure(STATUS_INVALID,
                       "--secret-from-env needs the host that it may go to, as in %s@api.example.com", name);
    TRY(rotation_set_value(item, secrets, value, clock_wall()));
    json_t *kept = NULL;
    TRY(secret_to_json(item, &kept));
    return json_object_set_new(taken, name, kept) ? failure_memory() : STATUS_OK;
}

// A secret that is removed later is simply gone. At the start, a wrong name is a mistake.
static status begin(secret_choice *self, secret_list *secrets) {
    self->taken = json_object();
    for (const char **each = self->request->secrets_from_environment; *each; each++)
        TRY(take_from_environment(slice_of(*each), secrets, self->taken));
    for (const char **each = self->request->secrets; *each; each++) {
        TRY(admit_name(*each));
        if (!find_named(secrets, slice_of(*each)))
            return failure(STATUS_INVALID, "there is no secret named %s here; `stile secret list` shows them",
                           *each);
    }
    return STATUS_OK;
}

// The two tokens of an OAuth login go together.
static bool is_chosen(const secret_choice *self, const secret *item) {
    for (const char **each = self->request->secrets; *each; each++)
        if (strcmp(*each, item->name) == 0 || slice_is(oauth_name_of(item), *each))
            return true;
    return !self->request->secrets[0];
}

status secret_choice_apply(void *choice, secret_list *secrets) {
    secret_choice *self = choice;
    if (!self->taken)
        TRY(begin(self, secrets));
    for (size_t i = secrets->count; i-- > 0;)
        if (!is_chosen(self, &secrets->items[i]) || json_object_get(self->taken, secrets->items[i].name))
            secret_list_remove(secrets, &secrets->items[i]);
    const char *name = NULL;
    json_t *kept = NULL;
    json_object_foreach (self->taken, name, kept)
        TRY(secret_list_add_json(secrets, kept));
    return STATUS_OK;
}

void secret_choice_free(secret_choice *self) {
    json_decref(self->taken);
}
