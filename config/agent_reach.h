// The folders that a confined agent can write now, or could if it were started here.
#pragma once

#include "config/rule_files.h"

typedef struct {
    const home *home;
    const rule_files *rules; // or NULL, to have them read when they are needed
} agent_reach;

// Adds this project, those of running commands, the `write` paths, and the caches.
MUST_USE status agent_reach_list(agent_reach self, text_list *out);
