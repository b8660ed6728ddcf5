// The reader's side of reader/agent_state.h.
#pragma once

#include "base/buffer.h"

MUST_USE status agent_state_json_narrow(slice text, slice project, slice repository, buffer *out);
