// The calls of the control API (docs/control.md): JSON in, JSON out.
#pragma once

#include "base/json.h"
#include "proxy/keeper/keeper.h"

// `body` may be NULL.
MUST_USE status routes_call(keeper *self, const char *method, slice path, const json_t *body, json_t **reply);
