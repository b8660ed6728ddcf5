// The keeper: the process that the owner started. It holds the files and the keys, runs the worker, and
// reads no traffic.
#pragma once

#include "config/rule_files.h"
#include "proxy/channel/inside.h"
#include "proxy/keeper/settings/agent_logins.h"
#include "proxy/keeper/settings/guarded_files.h"
#include "proxy/keeper/shared/privacy.h"
#include "vault/store/vault.h"

// What these point to must outlive the keeper.
typedef struct {
    const home *home;
    const char *const *listen; // if there are none: for `serve` the rules' `listen` lines or the default
    size_t listen_count;
    const keeper_privacy *privacy; // NULL for `serve`
} keeper_options;

typedef struct keeper keeper;

// Reads the rules, opens the vault, the listeners and the log, and starts the worker.
MUST_USE status keeper_start(const keeper_options *options, keeper **out);
// For a private proxy, before keeper_run. It is a step of its own because its library is slow to load.
MUST_USE status keeper_open_control(keeper *self);

// Valid until keeper_run.
typedef struct {
    const char *session;
    const char *address; // that its clients are given
    const vault_contents *vault;
    const secret_list *secrets; // that it swaps
    const rule_files *rules;
    const agent_logins *logins;
    const char *ssh_agent; // the socket of the filtered one, or ""
    const guarded_files *guarded;
} keeper_facts;

keeper_facts keeper_get_facts(const keeper *self);
// Writes an event to the log at once. Takes the reference to `fields`.
MUST_USE status keeper_record(keeper *self, const char *event, json_t *fields);
// Opens the proxy's sockets in the namespace that the helper has joined (run/network/namespace_helper.h). The
// caller still owns `namespace_helper`, the socket to the helper.
MUST_USE status keeper_move_in(keeper *self, int namespace_helper);
MUST_USE status keeper_publish(keeper *self, published_port port);

// Returns after SIGINT, SIGQUIT, SIGTERM or SIGHUP, or if no worker can be kept running.
MUST_USE status keeper_run(keeper *self);
void keeper_free(keeper *self);
DEFINE_OWNED(keeper, keeper_free)
