// Keeps the rules and the secrets as their files say, and the worker as the keeper is.
#include "audit/audit_rules.h"
#include "base/os/sealed_file.h"
#include "base/os/terminal.h"
#include "config/system_files.h"
#include "config/warnings.h"
#include "proxy/channel/settings.h"
#include "proxy/keeper/state.h"

enum { TICKS_PER_GUARD_CHECK = 3, RETRY_PAUSE = 2000 };

static uint64_t stamp_of(const text_list *paths) {
    uint64_t stamp = 0;
    for (size_t i = 0; i < paths->count; i++)
        stamp += file_stamp(paths->items[i]);
    return stamp;
}

static uint64_t system_stamp(void) {
    return file_stamp(SYSTEM_HOSTS) + file_stamp(SYSTEM_RESOLVER);
}

// Where managed rules forbid routing, a variable may not do it either.
static status inherit_proxy(keeper *self, policy *rules) {
    const policy_settings *chosen = policy_get_settings(rules);
    if (chosen->upstream.kind || (chosen->forbidden & FORBID_ROUTING))
        return STATUS_OK;
    const char *own[LISTENERS_MAX];
    for (size_t i = 0; i < self->listener_count; i++)
        own[i] = self->listeners[i].name;
    if (!self->has_inherited)
        TRY(inherited_proxy_find(self->home, own, self->listener_count, &self->inherited));
    self->has_inherited = true;
    return inherited_proxy_apply(&self->inherited, rules);
}

void reload_mirrors(keeper *self) {
    const policy_settings *chosen = policy_get_settings(self->rules.policy);
    audit_mirror(self->audit, chosen->logs_to_syslog, chosen->logs_to_stdout && !self->privacy);
}

static void load_client_table(keeper *self) {
    if (!self->privacy)
        client_table_load(&self->client_table, self->home, vault_view(self->vault));
    self->client_table_watch.loaded = self->client_table.stamp;
}

static bool follow_logins(keeper *self) {
    return self->privacy && self->privacy->keeps_logins &&
           agent_logins_follow(&self->logins, keeper_get_reach(self));
}

// The parent's password is always loaded, whichever secrets a run has chosen.
static status add_parents_password(const keeper *self, secret_list *out) {
    slice name = policy_get_settings(self->rules.policy)->upstream.secret;
    const secret_list *sources[] = {&vault_view(self->vault)->secrets, &self->inherited.password};
    for (size_t i = 0; i < COUNT(sources); i++)
        for (const secret *each = sources[i]->items; each && each < sources[i]->items + sources[i]->count;
             each++)
            if (slice_is(name, each->name) && secret_list_applies(sources[i], each, self->home->project.text))
                TRY(secret_list_put_copy(out, each));
    return STATUS_OK;
}

status reload_inherit_proxy(keeper *self) {
    TRY(inherit_proxy(self, self->rules.policy));
    return add_parents_password(self, &self->secrets);
}

// After a failure the old rules stay, and the files of the new are watched for the repair.
static status load_rules(keeper *self) {
    CLEANUP(rule_files_free) rule_files fresh = {0};
    status result = rule_files_load(self->home, &fresh);
    self->rules_watch.loaded = fresh.stamp;
    if (!result && self->privacy)
        result = policy_extend(fresh.policy, self->privacy->allowed, self->privacy->learning);
    if (!result && self->rules.policy)
        result = inherit_proxy(self, fresh.policy);
    rule_files old = self->rules;
    if (result) {
        self->rules.paths = fresh.paths;
        fresh.paths = old.paths;
    } else {
        warnings_print_new_broad(fresh.policy, old.policy);
        audit_rules_reloaded(self->audit, old.policy, fresh.policy);
        self->rules = fresh;
        fresh = old;
        pac_routes_forget(&self->pac);
    }
    return result;
}

static status use_vault(keeper *self) {
    CLEANUP(secret_list_free) secret_list secrets = {0};
    TRY(vault_secrets_for(self->vault, self->home->project.text, &secrets));
    follow_logins(self);
    for (size_t i = 0; i < self->logins.secrets.count; i++)
        TRY(secret_list_put_copy(&secrets, &self->logins.secrets.items[i]));
    if (self->privacy)
        TRY(self->privacy->choose_secrets(self->privacy->choosing, &secrets));
    TRY(add_parents_password(self, &secrets));
    load_client_table(self);
    refresh_carry_over(&self->secrets, &secrets);
    secret_list old = self->secrets;
    self->secrets = secrets;
    secrets = old;
    if (self->issuer)
        issuer_free(TAKE(self->issuer));
    return STATUS_OK;
}

status reload_rules_first(keeper *self) {
    TRY(load_rules(self));
    self->system_watch.loaded = system_stamp();
    return STATUS_OK;
}

status reload_vault_first(keeper *self) {
    TRY(vault_open(self->home, VAULT_CREATE, &self->vault));
    const char *required = policy_get_settings(self->rules.policy)->key_source;
    if (required && strcmp(required, vault_key_source(self->vault)) != 0)
        return failure(STATUS_INVALID,
                       "the managed rules require the key source %s; run `stile secret rekey %s`", required,
                       required);
    // Stamped before it is read, so that no change can fall between the two.
    self->vault_watch.loaded = file_stamp(vault_path(self->vault));
    TRY(vault_reload(self->vault));
    return use_vault(self);
}

static bool has_settled(watched *self, uint64_t stamp) {
    bool settled = stamp != self->loaded && stamp == self->seen;
    self->seen = stamp;
    if (settled) {
        self->loaded = stamp;
        self->retry_at = 0;
    }
    return settled || (self->retry_at && stamp == self->loaded && clock_steady() >= self->retry_at);
}

static bool note_reload(keeper *self, watched *changed, const char *what, status result) {
    bool was_told = changed->retry_at;
    changed->retry_at = result ? clock_steady() + RETRY_PAUSE : 0;
    if (result && was_told)
        return false;
    if (result) {
        terminal_notice("%s; the old %s stay in force", status_message(), what);
        audit_event(self->audit, "reload_failed",
                    json_pack("{ss,so}", "of", what, "detail", json_from_text(status_message())));
        return false;
    }
    audit_event(self->audit, "reload", json_pack("{ss}", "of", what));
    changed->announce = true;
    return true;
}

static status load_vault(keeper *self) {
    TRY(vault_reload(self->vault));
    return use_vault(self);
}

static void note_unguarded(void *context) {
    keeper *self = context;
    terminal_notice("guard: %s", status_message());
    audit_event(self->audit, "guard_failed", json_pack("{so}", "detail", json_from_text(status_message())));
}

bool reload_guarded_files(keeper *self) {
    return guarded_files_follow(&self->guarded, keeper_get_reach(self), note_unguarded, self);
}

void reload_if_changed(keeper *self) {
    bool changed = has_settled(&self->system_watch, system_stamp());
    bool rules_changed = has_settled(&self->rules_watch, stamp_of(&self->rules.paths));
    if (rules_changed) {
        rules_changed = note_reload(self, &self->rules_watch, "rules", load_rules(self));
        reload_mirrors(self);
    } else if (self->rules_watch.loaded ==
               self->rules.stamp) { // a client's rules hold the user's, which must be sound
        rules_changed = has_settled(&self->client_table_watch, stamp_of(&self->client_table.paths)) &&
                        self->rules_watch.seen == self->rules_watch.loaded;
    }
    if (rules_changed || follow_logins(self)) {
        changed = true;
        if (use_vault(self))
            terminal_notice("%s; the old secrets stay in force", status_message());
    }
    if (has_settled(&self->vault_watch, file_stamp(vault_path(self->vault))))
        changed |= note_reload(self, &self->vault_watch, "secrets", load_vault(self));
    if (changed || self->ticks % TICKS_PER_GUARD_CHECK == 0)
        changed |= reload_guarded_files(self);
    if (changed)
        reload_publish(self);
}

// The first look notes each change, and the second finds it settled.
void reload_now(keeper *self) {
    reload_if_changed(self);
    reload_if_changed(self);
}

status reload_vault_now(keeper *self) {
    uint64_t stamp = file_stamp(vault_path(self->vault));
    TRY(load_vault(self));
    self->vault_watch.loaded = stamp;
    reload_publish(self);
    return STATUS_OK;
}

void reload_publish(keeper *self) {
    inside_follow_rules(self);
    questions_review(self);
    control_announce(self->control, json_pack("{ss}", "type", "settings"));
    if (reload_send_settings(self)) {
        terminal_notice("cannot give the worker the new settings: %s", status_message());
        supervisor_kill_all(self);
    }
}

static status pack_settings(const keeper *self, buffer *out) {
    CLEANUP(buffer_free) buffer rules = {0}, answers = {0}, secrets = {0}, guarded = {0};
    CLEANUP(buffer_free) buffer hosts = {.ceiling = 16 << 20}, servers = {0}, clients = {0};
    OWNED(json_decref) json_t *array = NULL;
    TRY(secret_list_to_json(&self->secrets, &array));
    TRY(json_write(array, &secrets));
    policy_pack(self->rules.policy, &rules);
    TRY(buffer_status(&rules));
    exceptions_pack(&self->desk.exceptions, &answers);
    TRY(buffer_status(&answers));
    guarded_files_pack(&self->guarded, &guarded);
    TRY(buffer_status(&guarded));
    system_dns_servers(policy_get_settings(self->rules.policy), &servers);
    TRY(buffer_status(&servers));
    TRY(client_table_pack(&self->client_table, &self->secrets,
                          policy_get_settings(self->rules.policy)->upstream.secret, &clients));
    if (file_read(SYSTEM_HOSTS, &hosts))
        buffer_clear(&hosts);
    settings_pack(&(settings){buffer_view(&rules), buffer_view(&answers), buffer_view(&secrets),
                              buffer_view(&guarded), buffer_view(&self->rules.trusted), buffer_view(&hosts),
                              buffer_view(&servers), slice_of(vault_view(self->vault)->ca_certificate),
                              buffer_view(&self->rules.certificate), buffer_view(&clients),
                              self->privacy && self->privacy->learning},
                  out);
    return buffer_status(out);
}

status reload_send_settings(keeper *self) {
    CLEANUP(buffer_free) buffer packed = {0}, fields = {0};
    CLEANUP(descriptor_close) int file = -1;
    TRY(pack_settings(self, &packed));
    TRY(sealed_file_make(buffer_view(&packed), &file));
    pack_number(&fields, 8, ++self->generation);
    TRY(buffer_status(&fields));
    supervisor_tell_all(self, MESSAGE_SETTINGS, &fields, file);
    return STATUS_OK;
}
