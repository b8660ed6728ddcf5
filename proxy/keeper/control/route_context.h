// All that a caller of the control API can see or change.
#pragma once

#include "base/time_table.h"
#include "proxy/keeper/approvals/answers.h"
#include "proxy/keeper/shared/identity.h"
#include "proxy/keeper/shared/inside_sockets.h"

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
