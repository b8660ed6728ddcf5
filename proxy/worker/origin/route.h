// Finds the ways out for an admitted access: direct, the parent proxy, or what the PAC file says.
#pragma once

#include "proxy/channel/pac_job.h"
#include "proxy/worker/access/access.h"

// Start from {0}.
typedef struct {
    list_link link; // in the worker, while the keeper is asked
    access_state *asker;
    bool has_reply;
    pac_outcome outcome;
    buffer reply, lookups;
    unsigned lookup_count;
    lookup lookup;
} route_search;

// STATUS_WAITING until the access's task is woken.
MUST_USE status route_find(route_search *self, access_state *admitted, hop_list *out, refusal *why);
void route_search_free(route_search *self);
// MESSAGE_ROUTE
MUST_USE status route_take_reply(worker *owner, unpacker *fields);
