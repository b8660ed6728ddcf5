// What `stile run` offers to set up, each once, before it starts.
#pragma once

#include "cli/run/request.h"

// The strict preset, the command's preset, and with the GitHub preset a push to this repository. Nothing is
// offered with no terminal.
MUST_USE status offers_make(const run_request *request);
