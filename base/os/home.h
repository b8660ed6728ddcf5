// Where stile keeps its files, and which project it was started in. Finding them makes nothing.
#pragma once

#include "base/os/file.h"

// Every path is absolute. With STILE_HOME set, the first four are that folder and the cache is within it.
typedef struct {
    file_path config;         // the rules
    file_path data;           // the vault, its key file and the CA certificate
    file_path state;          // the audit log, under log/, and the private homes, under homes/
    file_path runtime;        // what running proxies publish, under run/
    file_path cache;          // what commands with no private home may write, for each project
    file_path rules;          // the user's rules file
    file_path project;        // the checkout around the working directory, or else that directory
    file_path repository;     // the same, but for a linked worktree: the project that it shares all else with
    file_path project_rules;  // the repository's rules file, under `config`
    file_path worktree_rules; // the same, but for a linked worktree: the one under its own path
    file_path accepted_rules; // the owner's copy of the repository's .stile.conf, beside those. May be
                              // emptied, for none.
    file_path client_rules;   // empty, unless the rules are wanted as one client has them
    bool has_other_rules;     // `rules` was given with --config
    const char *const *presets; // to use beyond the rules' own; NULL, or ends with NULL
} home;

// `rules_file` is the value of --config, or NULL.
MUST_USE status home_find(const char *rules_file, home *out);
// Only `config`.
MUST_USE status home_find_config(file_path *out);
// As if stile had been started in `directory`.
MUST_USE status home_choose_project(home *self, const char *directory);
MUST_USE status home_choose_client(home *self, const char *name);
