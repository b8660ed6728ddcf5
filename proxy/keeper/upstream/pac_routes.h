// Answers the worker's questions about the way out, by running the PAC file (pac/job.h), one job at a time.
#pragma once

#include "base/json.h"
#include "base/pack.h"
#include "proxy/keeper/keeper.h"

// {0} is idle.
typedef struct {
    json_t *queue;   // of [waiter, URL, host, look-ups]
    json_t *answers; // [outcome, text], by URL and look-ups
    milliseconds answers_end;
    buffer fetched; // the script, if it has a URL
    buffer cause;   // why there is none
    milliseconds next_fetch;
    struct pac_process *running;
} pac_routes;

// MESSAGE_WANT_ROUTE
MUST_USE status pac_routes_on_want(keeper *self, unpacker *fields);
// For new rules.
void pac_routes_forget(pac_routes *self);
void pac_routes_free(pac_routes *self);
