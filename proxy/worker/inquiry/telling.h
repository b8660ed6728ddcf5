// What the client is told of the rules about its actions: in a refusal, and in a list of tools.
#pragma once

#include "proxy/actions/replies.h"
#include "proxy/worker/inquiry/inquiry.h"

// The refusal in the client's own language, with what it may do instead. Free `out` after a failure too.
MUST_USE status telling_write_refusal(const action_reading *refused, const access_state *access,
                                      const http_head *request, const refusal *why, action_reply *out);
// Whether the latest rules deny each call of this tool, whatever its arguments. `method` is that of a call.
bool telling_denies_tool(const access_state *access, slice method, slice name);
