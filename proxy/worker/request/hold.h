// Gathers a request's body whole, for a stage that must edit or hash it, before the origin is looked up.
#pragma once

#include "proxy/worker/request/request_memory.h"

MUST_USE status hold_begin(pipeline *stages, request_memory *memory, refusal *why);
// STATUS_WAITING until the context has the whole body, and its head the length.
MUST_USE status hold_gather(pipeline *stages, request_memory *memory, refusal *why);
