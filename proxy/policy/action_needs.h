// What the rules need to know of a request, before they can judge it.
#pragma once

#include "proxy/policy/exceptions.h"

// {0} is nothing.
typedef struct {
    action_topics topics;
    // A rule with an option of these topics has a path that holds the request's: in every reading, on an
    // `allow` or an `ask`; or in some reading, on any rule.
    action_topics at_named_path, near_named_path;
    buffer conditions; // of `json=`, with spaces between
} action_needs;

MUST_USE status action_needs_find(const policy *rules, const policy_query *asked, action_needs *out);
void action_needs_free(action_needs *self);
