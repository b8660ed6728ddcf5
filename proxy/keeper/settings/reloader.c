#include "proxy/keeper/settings/reloader.h"

#include "audit/audit_rules.h"
#include "base/os/terminal.h"
#include "config/system_files.h"
#include "config/warnings.h"
#include "proxy/keeper/upstream/pac_process.h"

enum { LOOKS_PER_GUARD_CHECK = 3, RETRY_PAUSE = 2000 };

// Something that is reloaded when its files change.
typedef struct {
    uint64_t loaded;       // the files' stamp when it was last read
    uint64_t seen;         // at the last look
    milliseconds retry_at; // after a failure, which may have been the machine's and not the file's; else 0
    bool announce;         // tell the owner once the worker has it
    char failure[512];     // why the last reload failed, or ""
} watched;

struct reloader {
    reloader_setup given;
    audit *log; // NULL at first
    inherited_proxy inherited;
    bool has_inherited, has_new_rules;
    watched rules, vault, system, clients;
    unsigned looks;
};

static uint64_t stamp_of(const text_list *paths) {
    uint64_t stamp = 0;
    for (size_t i = 0; i < paths->count; i++)
        stamp += file_stamp(paths->items[i]);
    return stamp;
}

static uint64_t system_stamp(void) {
    return file_stamp(SYSTEM_HOSTS) + file_stamp(SYSTEM_RESOLVER);
}

// If the managed rules forbid routing, HTTPS_PROXY may not set a parent proxy either.
static status inherit_proxy(reloader *self, policy *rules) {
    const policy_settings *chosen = policy_get_settings(rules);
    if (chosen->upstream.kind || (chosen->forbidden & FORBID_ROUTING))
        return STATUS_OK;
    if (!self->has_inherited)
        TRY(inherited_proxy_find(self->given.secrets->reach.home, self->given.listeners, &self->inherited));
    self->has_inherited = true;
    return inherited_proxy_apply(&self->inherited, rules);
}

status reloader_inherit_proxy(reloader *self) {
    TRY(inherit_proxy(self, self->given.rules->policy));
    return secret_table_add_password(self->given.secrets, &self->inherited.password);
}

void reloader_use_log(reloader *self, audit *log) {
    const policy_settings *chosen = policy_get_settings(self->given.rules->policy);
    self->log = log;
    audit_mirror(log, chosen->logs_to_syslog, chosen->logs_to_stdout && !self->given.secrets->privacy);
}

// After a failure the old rules stay in force, and the files of the failed load are watched for a fix.
static status load_rules(reloader *self) {
    rule_files *in_force = self->given.rules, old = *in_force;
    const keeper_privacy *privacy = self->given.secrets->privacy;
    CLEANUP(rule_files_free) rule_files fresh = {0};
    pacer *pace = self->given.secrets->pace;
    status result = rule_files_load_paced(self->given.secrets->reach.home, pace, &fresh);
    self->rules.loaded = fresh.stamp;
    if (!result)
        result = pac_process_check(&fresh);
    if (!result && privacy)
        result = policy_extend(fresh.policy, privacy->allowed, privacy->learning);
    if (!result && old.policy)
        result = inherit_proxy(self, fresh.policy);
    if (result) {
        in_force->paths = fresh.paths;
        fresh.paths = old.paths;
    } else {
        warnings_print_new_broad(fresh.policy, old.policy, pace);
        audit_rules_reloaded(self->log, old.policy, fresh.policy, pace);
        *in_force = fresh;
        fresh = old;
        self->has_new_rules = old.policy;
        policy_free_paced(TAKE(fresh.policy), pace);
    }
    return result;
}

static status choose_secrets(reloader *self) {
    TRY(secret_table_choose(self->given.secrets, &self->inherited.password));
    self->clients.loaded = self->given.secrets->clients.stamp;
    return STATUS_OK;
}

static uint64_t vault_stamp(const reloader *self) {
    return file_stamp(vault_path(self->given.secrets->vault));
}

static status load_vault(reloader *self) {
    TRY(vault_reload(self->given.secrets->vault));
    return choose_secrets(self);
}

status reloader_new(reloader_setup setup, reloader **out) {
    reloader *self = *out = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->given = setup;
    TRY(load_rules(self));
    self->system.loaded = system_stamp();
    TRY(secret_table_open(setup.secrets));
    // The stamp is taken before the read, so that a change in between is noticed at the next look.
    self->vault.loaded = vault_stamp(self);
    return load_vault(self);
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

static bool note_reload(reloader *self, watched *changed, const char *what, status result) {
    bool was_told = changed->retry_at;
    changed->retry_at = result ? clock_steady() + RETRY_PAUSE : 0;
    text_format(changed->failure, sizeof changed->failure, "%s", result ? status_message() : "");
    if (result && was_told)
        return false;
    if (result) {
        terminal_notice("%s; the old %s stay in force", status_message(), what);
        audit_event(self->log, "reload_failed",
                    json_pack("{ss,so}", "of", what, "detail", json_from_text(status_message())));
        return false;
    }
    audit_event(self->log, "reload", json_pack("{ss}", "of", what));
    changed->announce = true;
    return true;
}

static void note_unguarded(void *context) {
    reloader *self = context;
    terminal_notice("guard: %s", status_message());
    audit_event(self->log, "guard_failed", json_pack("{so}", "detail", json_from_text(status_message())));
}

bool reloader_follow_guarded_files(reloader *self) {
    return guarded_files_follow(self->given.guarded, self->given.secrets->reach, note_unguarded, self);
}

// True if the user's rules, or a client's, have changed.
static bool follow_rules(reloader *self) {
    if (has_settled(&self->rules, stamp_of(&self->given.rules->paths))) {
        bool is_loaded = note_reload(self, &self->rules, "rules", load_rules(self));
        reloader_use_log(self, self->log);
        return is_loaded;
    }
    // A client's rules include the user's, so they are read only while the user's load cleanly and
    // are not changing.
    return self->rules.loaded == self->given.rules->stamp &&
           has_settled(&self->clients, stamp_of(&self->given.secrets->clients.paths)) &&
           self->rules.seen == self->rules.loaded;
}

static void look(reloader *self) {
    bool changed = has_settled(&self->system, system_stamp());
    if (follow_rules(self) || secret_table_follow_logins(self->given.secrets)) {
        changed = true;
        if (choose_secrets(self))
            terminal_notice("%s; the old secrets stay in force", status_message());
    }
    if (has_settled(&self->vault, vault_stamp(self)))
        changed |= note_reload(self, &self->vault, "secrets", load_vault(self));
    if (changed || self->looks % LOOKS_PER_GUARD_CHECK == 0)
        changed |= reloader_follow_guarded_files(self);
    if (changed)
        reloader_publish(self);
}

void reloader_tend(reloader *self) {
    self->looks++;
    look(self);
}

// The first look notes each change, and the second finds it settled.
void reloader_reload_now(reloader *self) {
    look(self);
    look(self);
}

status reloader_reload_vault(reloader *self) {
    uint64_t stamp = vault_stamp(self);
    TRY(load_vault(self));
    self->vault.loaded = stamp;
    reloader_publish(self);
    return STATUS_OK;
}

void reloader_publish(reloader *self) {
    bool has_new_rules = self->has_new_rules;
    self->has_new_rules = false;
    self->given.on_change(self->given.context, has_new_rules);
}

const char *reloader_get_rules_failure(const reloader *self) {
    return self->rules.failure;
}

const char *reloader_get_vault_failure(const reloader *self) {
    return self->vault.failure;
}

static void announce(watched *changed, const char *what) {
    if (changed->announce)
        terminal_notice("%s reloaded", what);
    changed->announce = false;
}

void reloader_announce(reloader *self) {
    announce(&self->rules, "rules");
    announce(&self->vault, "vault");
}

void reloader_free(reloader *self) {
    if (self)
        inherited_proxy_free(&self->inherited);
    free(self);
}
