// Adds to a refusal the command that would allow the access (proxy/policy/advice.h). If there is no such
// command, adds the reason to the refusal's cause.
#pragma once

#include "proxy/policy/advice.h"
#include "proxy/worker/access/access_state.h"

// Each returns STATUS_REFUSED.
status remedy_suggest_rule(const access_state *refused, refusal *why);
status remedy_suggest_option(const access_state *refused, advised_option option, refusal *why);

// For the log alone: the command that would allow it, or an empty slice.
slice remedy_find_rule(const access_state *refused, buffer *storage);
// If `fix` answers a question, it is useless once this proxy has stopped. Gives a command that would still
// work then, or an empty slice.
slice remedy_find_lasting(const access_state *refused, slice fix, buffer *storage);
