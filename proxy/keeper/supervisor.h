// Starts the workers, passes on what they print, and starts another for each that dies.
#pragma once

#include "proxy/channel/channel.h"
#include "proxy/keeper/keeper.h"

typedef struct {
    keeper *keeper;
    struct worker_process *process; // NULL between one and the next
    channel *channel;
    uint64_t serial;  // the high half of each id that it gives out
    uint64_t applied; // the generation of its settings
    bool is_drained;
    milliseconds restart_at;
} worker_slot;

// Fills each empty slot that is due.
MUST_USE status supervisor_tend(keeper *self);
bool supervisor_has_workers(const keeper *self);
void supervisor_kill_all(keeper *self);
// Kills each, and waits for it. For a keeper that ends without its loop having stopped them.
void supervisor_reap_all(keeper *self);

// A worker that cannot be told is killed, so that none goes on under old rules. `fields` may be NULL.
void supervisor_tell_all(keeper *self, message_type type, const buffer *fields, int descriptor);
// The same for the worker that gave out this id, if it still lives.
void supervisor_tell(keeper *self, uint64_t id, message_type type, const buffer *fields);

static inline uint64_t supervisor_serial_of(uint64_t id) {
    return id >> 32;
}
