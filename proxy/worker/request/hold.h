// Takes a request's body from its client before the origin is looked up: its start for a stage that must read
// it, all of it for one that must edit or hash it, or the rest of it for nobody.
#pragma once

#include "proxy/worker/request/request_memory.h"

MUST_USE status hold_begin(pipeline *stages, request_memory *memory, refusal *why);
// STATUS_WAITING until the context has the whole body, and its head the length.
MUST_USE status hold_gather(pipeline *stages, request_memory *memory, refusal *why);
// Adds what has come to the context's `ahead`. STATUS_WAITING if nothing has.
MUST_USE status hold_read_ahead(pipeline *stages, request_memory *memory, refusal *why);
// Drops the rest of the body. STATUS_WAITING until it has ended.
MUST_USE status hold_discard(stage_context *context, refusal *why);
