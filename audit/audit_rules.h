// Records how the rules have changed.
#pragma once

#include "audit/audit.h"
#include "proxy/policy/policy.h"

// The members of a rule_added or rule_removed record. `reason` may be NULL. NULL if out of memory.
json_t *audit_rule_fields(slice text, const char *source, const char *reason, const char *by);
// Records each rule that only one of the two has, up to a cap. Does nothing at the first load, when
// `log` is NULL.
void audit_rules_reloaded(audit *log, const policy *before, const policy *after, pacer *pace);
