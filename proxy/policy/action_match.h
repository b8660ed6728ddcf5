// Which actions a rule's limits hold.
#pragma once

#include "proxy/policy/action_limits.h"

// Whether they hold one action of `all`. An action that is in doubt is restricted, and is not granted.
bool action_limits_hold(const action_limits *self, const request_action *one, const action_list *all,
                        match_purpose purpose);
// Limits that hold these actions and no others. STATUS_REFUSED if there are none such.
MUST_USE status action_limits_name_exactly(const action_list *actions, action_limits *out);
