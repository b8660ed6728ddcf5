// Answers the worker's questions about the way out, by running the PAC file (pac/job.h), one job at a time.
#pragma once

#include "base/table.h"
#include "config/agent_reach.h"
#include "proxy/keeper/shared/supervisor.h"

// Its owner sets the first three members, and leaves the rest zero.
typedef struct {
    agent_reach reach; // with the rules in force
    supervisor *workers;
    child_watcher *children;

    list queue; // of questions, the first of which the job is for
    size_t queue_length;
    table answers; // by question
    arena answer_memory;
    milliseconds answers_end;

    buffer fetched; // the script, if it has a URL
    buffer cause;   // why there is none
    milliseconds next_fetch;

    struct {
        child_watch watch;
        int output;
        bool fetches, is_stale; // `is_stale`: the rules have changed since it began
    } job;
} pac_routes;

// `lookups` has the names looked up so far, as the job takes them. `is_allowed`: a client may reach `to`.
MUST_USE status pac_routes_ask(pac_routes *self, uint64_t waiter, const authority *to, slice lookups,
                               bool is_allowed);
// For new rules.
void pac_routes_forget(pac_routes *self);
void pac_routes_free(pac_routes *self);
