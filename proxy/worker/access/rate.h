// Enforces the `rate=` of each rule that matches an admitted request. Past one, the owner is asked.
#pragma once

#include "proxy/worker/access/access.h"

// Counts the request, once it may go. STATUS_WAITING while the owner is asked.
MUST_USE status rate_take(access_state *sender, refusal *why);
