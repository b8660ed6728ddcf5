// What the keeper's files share.
#pragma once

#include "audit/audit.h"
#include "config/rule_files.h"
#include "control/registry.h"
#include "proxy/channel/channel.h"
#include "proxy/channel/inside.h"
#include "proxy/keeper/approvals/questions.h"
#include "proxy/keeper/control/control.h"
#include "proxy/keeper/credentials/agent_logins.h"
#include "proxy/keeper/credentials/client_table.h"
#include "proxy/keeper/credentials/guarded_files.h"
#include "proxy/keeper/credentials/refresh.h"
#include "proxy/keeper/keeper.h"
#include "proxy/keeper/listening.h"
#include "proxy/keeper/supervisor.h"
#include "proxy/keeper/upstream/inherited_proxy.h"
#include "proxy/keeper/upstream/pac_routes.h"
#include "vault/store/certificate.h"
#include "vault/store/vault.h"

enum { LISTENERS_MAX = 16, INSIDE_SOCKETS_MAX = 256 };

// Something that is reloaded when its files change.
typedef struct {
    uint64_t loaded;       // the files' stamp when it was last read
    uint64_t seen;         // at the last look
    milliseconds retry_at; // after a failure, which may have been the machine's and not the file's; else 0
    bool announce;         // tell the owner once the worker has it
} watched;

typedef struct {
    socket_role role;
    endpoint address;
    int descriptor; // -1 if it could not be opened
} inside_socket;

struct keeper {
    const keeper_privacy *privacy;
    uv_poll_t lifeline;
    const home *home;
    char session[SESSION_LENGTH + 1];
    uv_loop_t loop;
    uv_signal_t signals[4];
    uv_timer_t tick;
    unsigned ticks;
    bool stopping, has_inherited;
    milliseconds drain_ends; // 0 unless it is draining
    status outcome;

    rule_files rules;
    vault *vault;
    secret_list secrets; // this project's
    issuer *issuer;
    refresher refresher;
    guarded_files guarded;
    client_table client_table;
    agent_logins logins;
    inherited_proxy inherited;
    pac_routes pac;
    struct oauth_lock *held_lock; // NULL unless one of the worker's exchanges has it
    watched rules_watch, vault_watch, system_watch, client_table_watch;

    listening listeners[LISTENERS_MAX];
    size_t listener_count;
    int namespace_helper, counters;
    inside_socket inside[INSIDE_SOCKETS_MAX];
    size_t inside_count;
    registration registration;

    audit *audit;
    json_t *last_used;  // the time of each secret's last use, by name
    json_t *last_found; // when the owner was last told that the agent holds each, on the steady clock

    bool last_used_unsaved, log_failed, guard_is_full; // the last two as the workers were told
    control *control;
    question_desk desk;
    uv_process_t notifier;

    worker_slot slots[WORKERS_MAX];
    size_t slot_count;
    uint64_t next_serial;
    worker_slot *speaker; // whose message is being handled
    uint64_t generation;  // of the settings last sent
    bool ready;           // a worker has had its first settings
};

// keeper.c
// As the log's first record and the control API have it.
json_t *keeper_describe(const keeper *self);
agent_reach keeper_get_reach(const keeper *self);
void keeper_stop(keeper *self, status outcome);
// Every worker has applied the latest settings.
void keeper_note_applied(keeper *self);
// Writes what is queued for the log, and tells the worker and the owner if that starts or stops failing.
void keeper_flush_log(keeper *self);
// The fields of MESSAGE_HEALTH.
void keeper_pack_health(const keeper *self, buffer *out);

// inside.c
MUST_USE status keeper_give_socket(channel *to, socket_role role, int descriptor);
// Listens on each port that the rules name, if there is a namespace to listen in.
void inside_follow_rules(keeper *self);

// reload.c
MUST_USE status reload_rules_first(keeper *self);
// Once the listeners are open.
MUST_USE status reload_inherit_proxy(keeper *self);
MUST_USE status reload_vault_first(keeper *self);
// Tells the log where else its records go.
void reload_mirrors(keeper *self);
// Reloads what has changed and then stayed still since the last call, so that a half-saved file is not read.
void reload_if_changed(keeper *self);
// True if the worker must be given new settings.
bool reload_guarded_files(keeper *self);
// The same at once, for a change that is known to be whole.
void reload_now(keeper *self);
// Reads the vault whether or not it seems to have changed, and fails if that cannot be done.
MUST_USE status reload_vault_now(keeper *self);
// Tells the worker, the open questions and the subscribers that the settings have changed.
void reload_publish(keeper *self);
MUST_USE status reload_send_settings(keeper *self);

// oauth_lock.c
MUST_USE status oauth_lock_on_want(keeper *self, unpacker *fields);
MUST_USE status oauth_lock_on_unlock(keeper *self, unpacker *fields);
// Ends a refresh lock that has lasted too long.
void oauth_lock_tend(keeper *self);
void oauth_lock_release(keeper *self);
// For a worker that has died.
void oauth_lock_abandon(keeper *self, uint64_t serial);

// worker_requests.c
// `context` is the worker's slot.
MUST_USE status worker_request_handle(void *context, message *received);
