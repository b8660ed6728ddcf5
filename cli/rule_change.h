// What `allow`, `ask`, `deny` and `forget` share.
#pragma once

#include "cli/command.h"
#include "proxy/policy/policy.h"

extern const flag rule_change_flags[];

// The user's rules file, or the one that --project or --client names.
const char *rule_change_file(const invocation *call);
// Adds the rule that the operands and flags spell, and reports what became of it.
MUST_USE status rule_change_add(invocation *call, verdict action);
// The same for a line that is no rule.
MUST_USE status rule_change_add_directive(const invocation *call, const char *line);
// Adds a line of either kind, which the owner has accepted as an offer, to the project's rules, and says so.
MUST_USE status rule_change_add_offered(const home *where, const char *line);
// The same, to the user's own rules.
MUST_USE status rule_change_add_everywhere(const home *where, const char *line);
// For a line that gives the use of the owner's ssh-agent.
void rule_change_mention_signing(void);
