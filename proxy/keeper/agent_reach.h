// The folders that a confined agent can write now, or could if it were started here.
#pragma once

#include "proxy/keeper/rule_files.h"

// Appends each with a NUL after it: this project, those of running commands, the `write` paths, and the
// caches.
MUST_USE status agent_reach_list(const home *where, const rule_files *rules, buffer *out);
