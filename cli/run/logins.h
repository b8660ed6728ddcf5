// Gives a confined agent its subscription's login, with stand-ins.
#pragma once

#include "cli/run/request.h"
#include "run/files/file_plan.h"

// `records` are from agent_logins_disguise. `variables` loses the stand-ins that would switch the agent to
// API billing, unless the owner asked for them.
MUST_USE status logins_apply(slice records, const run_request *request, file_plan *files, json_t *variables);
