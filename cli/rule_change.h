// What `allow`, `ask`, `deny` and `forget` share.
#pragma once

#include "cli/command.h"
#include "proxy/policy/policy.h"

extern const flag rule_change_flags[];

// The user's rules file, or the one that --project or --client names.
const char *rule_change_file(const invocation *call);
// Adds the rule that the operands and flags spell, and reports what became of it.
MUST_USE status rule_change_add(invocation *call, verdict action);
