// Rules in, verdict out. The proxy and `stile explain` both ask here.
#pragma once

#include "proxy/policy/policy.h"

typedef struct {
    const authority *to;
    slice method, path;   // empty for a connection whose requests are not known yet
    bool pinned;          // a secret is pinned to `to`
    milliseconds now;     // by the wall clock
    const rule *supposed; // judged as if the rules had it too, or NULL
    // What the request does. NULL if it was not read and has no body, which no option about actions matches.
    const action_list *actions;
    const request_action *action; // the one of those to judge, or NULL for all
} judge_query;

typedef enum {
    INSPECTION_NONE,
    INSPECTION_PINNED, // a secret is pinned to the host
    INSPECTION_SCOPED, // see rule_is_scoped
    INSPECTION_OPTION, // a rule about it says `inspect`
    INSPECTION_ALL,    // `inspect all`
    INSPECTION_GUARD,  // there is a `guard` line
} inspection_cause;

typedef struct {
    verdict verdict;
    const rule *rule; // that gave the verdict; NULL for the default
    bool inspect;     // a tunnel will not do
    bool raw;         // protocols other than TLS and HTTP are allowed; never with `inspect`
    bool sniff;       // with `raw`: TLS and HTTP are still checked, as for `allow localhost:PORT`
    bool private, mask, quiet;
    bool asks_about_request;      // a scoped ask rule matches
    bool has_rate;                // some rule that matches has one
    const request_action *action; // that the verdict is about, or NULL
    const rule *upload_rule;      // of those that match, the one with the smallest `upload`, or NULL
    inspection_cause inspection;
    const rule *inspection_rule; // for INSPECTION_SCOPED and INSPECTION_OPTION
} rule_decision;

// For a connection, where the verdict depends on methods or paths, gives VERDICT_ALLOW with `inspect`: the
// client may speak, and nothing is looked up or dialled until a request of its own is allowed.
// Where they only choose between asking and denying, and the host itself is asked about, gives VERDICT_ASK.
rule_decision judge_request(const policy *rules, const judge_query *query);

// The decision on a request, from those on two of its parts: the stricter verdict, and the stricter options.
rule_decision rule_decision_combine(rule_decision first, rule_decision second);
// Calls `visit` for each rule that has a rate and matches the query, with how many calls it counts.
void judge_visit_rates(const policy *rules, const judge_query *query,
                       void (*visit)(const rule *limit, uint32_t calls, void *context), void *context);
// Calls `visit` for each rule with methods and a path that let it match, whatever the request does. For
// GitHub's API, those include the rules that restrict pushes to its website.
void judge_visit_candidates(const policy *rules, const judge_query *query,
                            void (*visit)(const rule *, void *), void *context);

// Whether it is api.github.com, or the API of an enterprise on ghe.com.
bool judge_is_github_api(const host *name);

// Whether an allowed query may be dialled at `address`. `fixed` says that a `resolve` line gave it. If not,
// STATUS_REFUSED with the cause as its message, and in *by the rule that refused, or NULL. Rules about
// addresses can have methods and paths, so ask for each request, on a reused connection too.
MUST_USE status judge_address(const policy *rules, const judge_query *query, const rule_decision *allowed,
                              const ip_address *address, bool fixed, const rule **by);

// A host and port that stand for a target, to ask how its traffic would fare. False for a pattern.
MUST_USE bool judge_example_of(const target *about, authority *out);
