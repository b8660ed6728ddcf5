// What the control API says about the rules, and which of them it may remove.
#pragma once

#include "proxy/keeper/control/route_context.h"

// The reply to GET /v1/rules. NULL if out of memory.
json_t *rule_routes_list(const route_context *self);
// Removes a rule from the user's or the project's file, or from that of `client` unless that is empty.
MUST_USE status rule_routes_remove(const route_context *self, slice client, slice source, slice text);
