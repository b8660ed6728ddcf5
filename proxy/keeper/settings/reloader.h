// Reloads the rules, the secrets and the guarded files when their files change.
#pragma once

#include "audit/audit.h"
#include "proxy/keeper/settings/guarded_files.h"
#include "proxy/keeper/settings/secret_table.h"
#include "proxy/keeper/upstream/inherited_proxy.h"

// What it fills, and whom it tells. All must outlive it.
typedef struct {
    rule_files *rules;
    secret_table *secrets; // which also says where the files are, and whether the proxy is private
    guarded_files *guarded;
    const listening_list *listeners;
    // The settings have changed. `has_new_rules` if the rules were read again.
    void (*on_change)(void *context, bool has_new_rules);
    void *context;
} reloader_setup;

typedef struct reloader reloader;

// A start has these three steps, in this order. The first reads the rules and opens the vault. *out must be
// freed even if it fails.
MUST_USE status reloader_new(reloader_setup setup, reloader **out);
// Once the listeners are open: takes a parent proxy from HTTPS_PROXY, unless that names one of them.
MUST_USE status reloader_inherit_proxy(reloader *self);
// Once the log is open. From now on, each reload is recorded.
void reloader_use_log(reloader *self, audit *log);

// True if their secret parts have changed.
bool reloader_follow_guarded_files(reloader *self);
// Call it often. Reloads what has changed and then stayed still since the last call, so that a half-saved
// file is not read.
void reloader_tend(reloader *self);
// The same at once, for a change that is known to be whole.
void reloader_reload_now(reloader *self);
// Reads the vault whether or not it seems to have changed, and fails if that cannot be done.
MUST_USE status reloader_reload_vault(reloader *self);
// For a change that is in no file, such as an answer or a fetched value.
void reloader_publish(reloader *self);
// Why the old ones are still in force, or "" if the last reload worked.
const char *reloader_get_rules_failure(const reloader *self);
const char *reloader_get_vault_failure(const reloader *self);
// Tells the owner what has been reloaded since the last call.
void reloader_announce(reloader *self);
// Takes NULL.
void reloader_free(reloader *self);
