// Starts the workers, passes on what they print, and starts another for each that dies.
#pragma once

#include "audit/audit.h"
#include "proxy/keeper/shared/child_channel.h"
#include "proxy/keeper/shared/child_watch.h"
#include "proxy/policy/policy.h"

typedef struct {
    // Sends a new worker what it needs before its settings.
    status (*brief)(void *context, channel *to);
    // Appends the present settings, as by settings_pack.
    status (*pack_settings)(void *context, buffer *out);
    // Any message but those about the worker's own state. A failure kills the worker.
    status (*on_request)(void *context, channel *from, message *received);
    // Every worker has applied the latest settings.
    void (*on_applied)(void *context, bool is_first_time);
    // Every worker has said that it has no client left.
    void (*on_drained)(void *context);
    void (*on_gone)(void *context, uint64_t serial);
    void *context;
} supervisor_handler;

typedef struct {
    struct supervisor *owner;
    struct worker_process *process; // NULL between one and the next
    channel *channel;
    uint64_t serial;   // the high half of each id that it gives out
    uint64_t applied;  // the generation of its settings
    uint64_t has_read; // the generation whose rules it has read ahead
    bool is_drained;
    milliseconds restart_at;
} worker_slot;

// {0} has no workers. Its owner sets the first group of members.
typedef struct supervisor {
    child_watcher *children;
    audit *log;
    supervisor_handler handler;
    int counters; // see proxy/channel/counters.h
    size_t slot_count;
    bool is_stopping; // a worker is expected to exit

    worker_slot slots[WORKERS_MAX];
    uint64_t next_serial;
    uint64_t generation;     // of the settings last sent
    bool is_ready;           // the workers have had their first settings
    milliseconds last_death; // of a worker, on the wall clock; 0 if none has died
} supervisor;

// Fills each empty slot that is due.
MUST_USE status supervisor_tend(supervisor *self);
MUST_USE status supervisor_send_settings(supervisor *self);
// For a keeper that is in the midst of a reload. Handles what a worker's requests cannot do without:
// certificates, roots and the log. Other messages wait for the loop.
void supervisor_serve_ahead(supervisor *self);
// If these rules of the next settings are many, has the workers parse them while they go on serving by the
// old ones. It returns when they have, or after 2 s, and meanwhile serves them as above.
void supervisor_send_rules_ahead(supervisor *self, slice packed);
bool supervisor_has_workers(const supervisor *self);
void supervisor_kill_all(supervisor *self);
// Kills each, and waits for it. For a keeper that ends without its loop having stopped them.
void supervisor_reap_all(supervisor *self);

// A worker that cannot be told is killed, so that none goes on under old rules. `fields` may be NULL.
void supervisor_tell_all(supervisor *self, message_type type, const buffer *fields, int descriptor);
// The same for the worker that gave out this id, if it still lives.
void supervisor_tell(supervisor *self, uint64_t id, message_type type, const buffer *fields);

static inline uint64_t supervisor_serial_of(uint64_t id) {
    return id >> 32;
}
