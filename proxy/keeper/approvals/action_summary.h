// What a question says that a request does: "push 3 refs to acme/site: main, docs, tag v1".
#pragma once

#include "proxy/policy/action.h"

// Appends nothing if there is no more to say than its method and path.
void action_summary_write(const action_list *actions, buffer *out);
