// Enforces the `upload=` limit of the rule that admitted an access. Past the limit, the owner is asked.
#pragma once

#include "proxy/worker/access/access.h"

// Tells how many more bytes it may send, which is `least` or more. STATUS_WAITING while the owner is asked.
MUST_USE status budget_room(access_state *sender, uint64_t least, uint64_t *room, refusal *why);
void budget_spend(access_state *sender, uint64_t count);
// budget_room and budget_spend in one call, for bytes that cannot be sent in parts.
MUST_USE status budget_take(access_state *sender, uint64_t count, refusal *why);
