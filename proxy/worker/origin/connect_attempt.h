// From an admitted access to a connected socket: resolve the name once, check each address, and dial only
// those that passed. Where there is a parent proxy, ask that for the name instead.
#pragma once

#include "proxy/net/transport.h"
#include "proxy/worker/access/access.h"

typedef struct connect_attempt connect_attempt;

// *state starts as NULL. Gives STATUS_WAITING until the access's task is woken, and gives up when that task
// is overdue. Whatever else it gives, *state is NULL again. `forwards` is as in parent.h.
MUST_USE status connect_attempt_run(connect_attempt **state, access_state *admitted, bool forwards,
                                    transport **out, refusal *why);
// Takes NULL.
void connect_attempt_free(connect_attempt *self);
