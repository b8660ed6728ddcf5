// Serves the control API (docs/reference/formats.md) on a Unix socket, with libmicrohttpd inside
// the keeper's loop.
#pragma once

#include "proxy/keeper/control/routes.h"

typedef struct control control;

// *out must be closed, even if this fails.
MUST_USE status control_open(uv_loop_t *loop, route_context routes, control **out);
const char *control_path(const control *self);
// Takes NULL. The loop must run once more, to free it.
void control_close(control *self);
