// Gives a refusal the command that would lift it (proxy/policy/advice.h), or adds to its cause why there is
// none.
#pragma once

#include "proxy/policy/advice.h"
#include "proxy/worker/access/access_state.h"

// Each returns STATUS_REFUSED.
status remedy_suggest_rule(const access_state *refused, refusal *why);
status remedy_suggest_option(const access_state *refused, advised_option option, refusal *why);

// Where `fix` answers a question, which ends with this proxy: a command that would do instead, or nothing.
slice remedy_find_lasting(const access_state *refused, slice fix, buffer *storage);
