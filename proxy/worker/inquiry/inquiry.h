// Finds out what one request or WebSocket message does, and gives its access the actions to be judged by.
#pragma once

#include "proxy/actions/actions.h"
#include "proxy/worker/inquiry/node_lookup.h"

// {0} has read nothing. It must outlive the access's record.
typedef struct {
    action_needs needs;
    action_reading reading;
    buffer repositories;
    node_lookup *lookup;
    bool has_looked_up;
    bool guard_would_edit; // it was read as the guard would leave it
} inquiry;

// What the latest rules and pins need to know of it. Its client's token must not have been revoked.
MUST_USE status inquiry_find_needs(const access_state *access, action_needs *out);
// Takes the needs. If they differ from those that it was read for, it must be read again.
void inquiry_renew(inquiry *self, access_state *access, action_needs *latest);
bool inquiry_has_read(const inquiry *self);
// The request, with no body yet.
action_source inquiry_describe(const inquiry *self, const access_state *access, const http_head *request);
MUST_USE status inquiry_read(inquiry *self, access_state *access, action_source source);
// Looks up the node ids, if the verdict or a pin depends on them. STATUS_WAITING meanwhile.
MUST_USE status inquiry_resolve(inquiry *self, access_state *access, const http_head *request, refusal *why);
void inquiry_free(inquiry *self);
