// Serves the control API (docs/control.md) on a Unix socket, with libmicrohttpd inside the keeper's loop.
#pragma once

#include "base/json.h"
#include "proxy/channel/traffic.h"
#include "proxy/keeper/keeper.h"

typedef struct control control;

// *out must be closed, even if this fails.
MUST_USE status control_open(keeper *owner, control **out);
const char *control_path(const control *self);
// Sends an event to every subscriber, and takes the reference to it.
void control_announce(control *self, json_t *event);
void control_announce_traffic(control *self, const traffic *record);
// Of those who are still connected at this moment.
size_t control_count_approvers(control *self);
// Call it often: it lets go of subscribers who have left.
void control_tend(control *self);
// Takes NULL. The loop must run once more, to free it.
void control_close(control *self);
