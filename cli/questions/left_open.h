// The questions that a run leaves open, as one list to answer together. Its proxy has stopped by then, so an
// answer is a rule, for the next run.
#pragma once

#include "base/json.h"
#include "base/os/home.h"

// An array. Call it before the proxy stops. NULL, after a notice, if the proxy does not answer.
json_t *left_open_fetch(const home *where, const char *session);
// Prints the list, unless it is empty or NULL. With `asks`, it then takes answers at the terminal.
MUST_USE status left_open_offer(const home *where, json_t *questions, bool asks);
