// What a running proxy says of itself: in its log, to the control API, and to other commands.
#pragma once

#include "control/registry.h"
#include "proxy/keeper/shared/listening.h"

typedef struct {
    char session[SESSION_LENGTH + 1];
    const home *home;
    bool is_private; // it is one command's own, and the terminal is that command's
    const listening_list *listeners;
} proxy_identity;

void identity_name_session(proxy_identity *self);
// All but its session. NULL if out of memory.
json_t *identity_to_json(const proxy_identity *self);
