// What an owner should notice about a host before allowing it.
#pragma once

#include "base/json.h"
#include "proxy/policy/policy.h"

// An array of {"kind", "text"}, as docs/control.md lists them. NULL if out of memory.
json_t *warnings_about(const policy *rules, const host *asked);
// The same for a question about sending more than this rule allows.
json_t *warnings_of_upload(const rule *limit);
// The registrable domain within the host's text, if allowing it and all its subdomains is safe to offer. Else
// NULL.
const char *warnings_safe_domain(const host *asked);
