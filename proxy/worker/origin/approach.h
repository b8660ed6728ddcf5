// From an admitted visit to a connected socket: resolve the name once, check each address, and dial only
// those that passed. Where there is a parent proxy, ask that for the name instead.
#pragma once

#include "proxy/net/transport.h"
#include "proxy/worker/access/visit.h"

typedef struct approach approach;

// *state starts as NULL. Gives STATUS_WAITING until the visit's task is woken, and gives up when that task is
// overdue. Whatever else it gives, *state is NULL again. `forwards` is as in parent.h.
MUST_USE status approach_run(approach **state, visit *admitted, bool forwards, transport **out, refusal *why);
// Takes NULL.
void approach_free(approach *self);
