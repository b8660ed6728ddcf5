// What follows a change that a command has saved: it is recorded in the audit log, and running proxies apply
// it. The change stands in any case, so a failure here is only a warning.
#pragma once

#include "base/text_list.h"
#include "vault/store/vault.h"

// `event` is rule_added or rule_removed. `rules` has one a line, and may be empty. `reason` may be NULL.
void log_change_rules(const home *where, const char *event, slice rules, const char *file,
                      const char *reason);
// Records the secret's pins as `store` now has them, or that it is gone. `project` is NULL for
// the user's own.
void log_change_secret(const home *where, const vault *store, const char *name, const char *project);
// For an apply, a discard or an undo of `count` files and folders. `names` has the first of them.
void log_change_files(const home *where, const char *event, size_t count, const text_list *names,
                      const char *by);
// For what is done to the vault as a whole, or shows a value. Takes the reference to `fields`. Unlike the
// others, it fails if it cannot record.
MUST_USE status log_change_vault(const home *where, const vault *store, const char *event, json_t *fields);
