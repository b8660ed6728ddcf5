// The calls of the control API (docs/reference/formats.md): JSON in, JSON out.
#pragma once

#include "proxy/keeper/control/route_context.h"

// `body` may be NULL.
MUST_USE status routes_call(const route_context *self, const char *method, slice path, const json_t *body,
                            json_t **reply);
