// Reads what a request does, as far as the rules need to know.
#pragma once

#include "proxy/actions/reading.h"

// How much of a body is wanted. {0} at first, and kept from call to call while the needs stay the same.
typedef struct {
    enum { WANTS_UNDECIDED, WANTS_NOTHING, WANTS_COMMANDS, WANTS_JSON, WANTS_ALL } wants;
    size_t scanned;
} body_progress;

// Whether more of the body must come first.
bool actions_need_more(const action_source *request, body_progress *progress);
// Gives at least one action. What cannot be read is no failure: it becomes an action of its own, with a
// cause. Free `out` after a failure too.
MUST_USE status actions_read(const action_source *request, action_reading *out);
