// What an owner should notice about a host before allowing it.
#pragma once

#include "base/json.h"
#include "proxy/policy/exceptions.h"
#include "proxy/policy/policy.h"

// An array of {"kind", "text"}, as docs/reference/formats.md lists them. NULL on failure.
json_t *warnings_about(const policy *rules, const host *asked);
// Those, and any about the request that raised the question.
json_t *warnings_about_request(const policy *rules, const host *asked, const judge_query *request);
// Adds what a yes means, to a question about a host where stile would log in to PostgreSQL.
MUST_USE status warnings_add_postgres(json_t *warnings);
// The same as warnings_about, for a question about passing the limit that this rule sets.
json_t *warnings_of_excess(const policy_query *asked, const rule *limit);
// Says on standard error if `allowing` is a pattern as wide as a wildcard that needs `broad`, unless a rule
// in `rules` accepts that. `allowing` need not be one of them.
void warnings_print_if_broad(const policy *rules, const rule *allowing);
// The same for each of `rules` whose target no rule of `before` allowed. `before` may be NULL.
void warnings_print_new_broad(const policy *rules, const policy *before, pacer *pace);
// The registrable domain within the host's text, if allowing it and all its subdomains is safe to
// offer. Else NULL.
const char *warnings_safe_domain(const host *asked);
