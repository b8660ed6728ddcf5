#include "proxy/keeper/settings/client_table.h"

#include "base/os/terminal.h"
#include "base/pack.h"
#include "vault/secret/kind_oauth.h"
#include "vault/secret/members.h"

static void entry_free(client_table_entry *self) {
    free(self->digest);
    text_list_free(&self->secrets);
    policy_free(self->policy);
    *self = (client_table_entry){0};
}

static status load_one(client_table *self, const home *where, const char *name, json_t *stored, pacer *pace) {
    client_table_entry *entry = &self->items[self->count];
    home theirs = *where;
    TRY(members_check(stored, "digest,secrets,created"));
    TRY(client_name_read(slice_of(name), &entry->name));
    TRY(home_choose_client(&theirs, name));
    CLEANUP(rule_files_free) rule_files rules = {0};
    status result = rule_files_load_paced(&theirs, pace, &rules);
    text_list_add_all(&self->paths, &rules.paths);
    self->stamp += rules.stamp;
    TRY(result);
    const json_t *names = json_object_get(stored, "secrets");
    for (size_t i = 0; i < json_array_size(names); i++)
        text_list_add(&entry->secrets, json_view(json_array_get(names, i)));
    entry->digest = text_copy(json_member_text(stored, "digest"));
    entry->policy = TAKE(rules.policy);
    if (!entry->digest || entry->secrets.failed) {
        entry_free(entry);
        return failure_memory();
    }
    self->count++;
    return STATUS_OK;
}

static void note_failure(client_table *self, const char *name) {
    CLEANUP(buffer_free) buffer text = {0};
    buffer_printf(&text, "%s; the client %s is refused until that is mended", status_message(), name);
    terminal_notice("%s", buffer_text(&text));
    text_list_add(&self->failures, buffer_view(&text));
}

void client_table_load(client_table *self, const home *where, const vault_contents *contents, pacer *pace) {
    json_t *all = client_tokens_get(contents), *stored = NULL;
    const char *name = NULL;
    client_table old = *self, fresh = {.items = calloc(json_object_size(all) + 1, sizeof *fresh.items)};
    json_object_foreach (all, name, stored)
        if (fresh.items ? load_one(&fresh, where, name, stored, pace) : failure_memory())
            note_failure(&fresh, name);
    *self = fresh;
    for (size_t i = 0; i < old.count; i++)
        policy_free_paced(TAKE(old.items[i].policy), pace);
    client_table_free(&old);
}

const policy *client_table_find_policy(const client_table *self, const client_name *name) {
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->items[i].name.text, name->text) == 0)
            return self->items[i].policy;
    return NULL;
}

static bool is_given(const client_table_entry *entry, const secret *item) {
    for (size_t i = 0; i < entry->secrets.count; i++)
        if (slice_is(oauth_name_of(item), entry->secrets.items[i]))
            return true;
    return false;
}

static status pack_one(const client_table_entry *entry, const secret_list *secrets, slice shared,
                       buffer *out) {
    CLEANUP(buffer_free) buffer rules = {0}, text = {0};
    OWNED(json_decref) json_t *given = json_array();
    for (size_t i = 0; i < secrets->count; i++) {
        json_t *object = NULL;
        if (!is_given(entry, &secrets->items[i]) && !slice_is(shared, secrets->items[i].name))
            continue;
        TRY(secret_to_json(&secrets->items[i], &object));
        if (json_array_append_new(given, object))
            return failure_memory();
    }
    TRY(json_write(given, &text));
    policy_pack(entry->policy, &rules);
    pack_slice(out, slice_of(entry->name.text));
    pack_slice(out, slice_of(entry->digest));
    pack_slice(out, buffer_view(&rules));
    pack_slice(out, buffer_view(&text));
    return buffer_status(&rules);
}

status client_table_pack(const client_table *self, const secret_list *secrets, slice shared, buffer *out) {
    for (size_t i = 0; i < self->count; i++)
        TRY(pack_one(&self->items[i], secrets, shared, out));
    return buffer_status(out);
}

void client_table_free(client_table *self) {
    for (size_t i = 0; i < self->count; i++)
        entry_free(&self->items[i]);
    free(self->items);
    text_list_free(&self->paths);
    text_list_free(&self->failures);
    *self = (client_table){0};
}
