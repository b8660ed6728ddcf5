// The calls of the control API (docs/reference/formats.md): JSON in, JSON out.
#pragma once

#include "base/time_table.h"
#include "proxy/keeper/approvals/answers.h"
#include "proxy/keeper/shared/identity.h"
#include "proxy/keeper/shared/inside_sockets.h"

// All that a caller can see or change.
typedef struct {
    const proxy_identity *identity;
    const rule_files *rules;
    const secret_list *secrets;
    const time_table *last_used;
    question_desk *desk;
    subscriber_list *subscribers;
    reloader *reloader;
    proxy_health *health; // with the log
    inside_sockets *inside;
} route_context;

// `body` may be NULL.
MUST_USE status routes_call(const route_context *self, const char *method, slice path, const json_t *body,
                            json_t **reply);
