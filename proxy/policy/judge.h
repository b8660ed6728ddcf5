// Rules in, verdict out. The proxy and `stile explain` both ask here.
#pragma once

#include "proxy/policy/policy.h"

typedef struct {
    const authority *to;
    slice method, path; // empty for a connection whose requests are not known yet
    bool pinned;        // a secret is pinned to `to`
    milliseconds now;   // by the wall clock
} judge_query;

typedef struct {
    verdict verdict;
    const rule *rule; // that gave the verdict; NULL for the default
    bool inspect;     // a tunnel will not do
    bool raw;         // protocols other than TLS and HTTP are allowed; never with `inspect`
    bool sniff;       // with `raw`: TLS and HTTP are still checked, as for `allow localhost:PORT`
    bool private, mask, quiet;
    uint64_t upload; // 0 for no limit
} judgement;

// For a connection, where the verdict depends on methods or paths, gives VERDICT_ALLOW with `inspect`: the
// client may speak, and nothing is looked up or dialled until a request of its own is allowed.
judgement judge_request(const policy *rules, const judge_query *query);

// Whether an allowed query may be dialled at `address`. `fixed` says that a `resolve` line gave it. If not,
// STATUS_REFUSED with the cause as its message, and in *by the rule that refused, or NULL.
MUST_USE status judge_address(const policy *rules, const judge_query *query, const judgement *allowed,
                              const ip_address *address, bool fixed, const rule **by);
