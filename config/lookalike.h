// Finds the allowed domain that a name could be mistaken for.
#pragma once

#include "proxy/policy/policy.h"

// `reading` is the name with its punycode decoded. The result is within `rules`, and empty if there is no
// such domain. A name under a domain that has an allowed host imitates nothing.
slice lookalike_find(const policy *rules, const host *asked, slice reading);
