// Reads what a request does, as far as the rules need to know.
#pragma once

#include "proxy/actions/reading.h"

// Whether more of the body must come first. *scanned starts at 0 and is kept from call to call.
bool actions_need_more(const action_source *request, size_t *scanned);
// Gives at least one action. What cannot be read is no failure: it becomes an action of its own, with a
// cause. Free `out` after a failure too.
MUST_USE status actions_read(const action_source *request, action_reading *out);
