// The keeper's parts, and the one place where each is handed the others that it uses. No part
// sees this struct.
#pragma once

#include "proxy/keeper/control/control.h"
#include "proxy/keeper/credentials/oauth_lock.h"
#include "proxy/keeper/credentials/refresh.h"
#include "proxy/keeper/credentials/secret_activity.h"
#include "proxy/keeper/ssh/ssh_agent.h"
#include "proxy/keeper/upstream/pac_routes.h"

// {0} can be freed. It must stay in place.
typedef struct {
    proxy_identity identity;
    audit *log;
    child_watcher children;
    supervisor workers;
    proxy_health health;
    listening_list listeners;
    inside_sockets inside;
    subscriber_list subscribers;

    rule_files rules;
    secret_table secrets;
    guarded_files guarded;
    pacer pace;
    reloader *reloader;

    refresher refresher;
    oauth_lock lock;
    secret_activity activity;
    question_desk desk;
    ssh_agent ssh;
    pac_routes pac;
    control *control;
} keeper_parts;

// A start has these three steps, in this order. The first reads the rules and opens the vault. `privacy` is
// NULL for `serve`.
MUST_USE status keeper_parts_load(keeper_parts *self, const home *where, const keeper_privacy *privacy);
// Once the listeners are open: opens the log, and connects the parts.
MUST_USE status keeper_parts_connect(keeper_parts *self);
MUST_USE status keeper_parts_open_control(keeper_parts *self, uv_loop_t *loop);

// For a private proxy that is to filter the owner's ssh-agent.
MUST_USE status keeper_parts_open_ssh_agent(keeper_parts *self, uv_loop_t *loop,
                                            const keeper_privacy *privacy);

// Two of the supervisor's calls.
MUST_USE status keeper_parts_brief(void *parts, channel *new_worker);
MUST_USE status keeper_parts_pack_settings(void *parts, buffer *out);

// The loop must run once more, to free the control server.
void keeper_parts_free(keeper_parts *self);
