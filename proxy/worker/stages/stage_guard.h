// All that a client sends passes this stage: it is counted, cleared of the vault's values and shown to the
// guard, before any secret is swapped in.
#pragma once

#include "proxy/worker/stages/stage.h"

// For a stage that has read the body for itself. It may edit the body.
MUST_USE status stage_guard_check_body(stage_context *context, buffer *body, refusal *why);
// The same for a stretch that will pass this stage too, and be counted then.
MUST_USE status stage_guard_sweep_body(stage_context *context, buffer *body, refusal *why);
