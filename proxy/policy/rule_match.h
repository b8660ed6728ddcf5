// Which rules are about a request, and whether each holds what it does.
#pragma once

#include "proxy/policy/policy.h"
#include "proxy/policy/rule_index.h"

typedef struct {
    const authority *to;
    slice method, path;   // empty for a connection whose requests are not known yet
    bool pinned;          // a secret is pinned to `to`
    milliseconds now;     // by the wall clock
    const rule *supposed; // judged as if the rules had it too, or NULL
    // What the request does. NULL if it was not read and has no body, which no option about actions matches.
    const action_list *actions;
    const request_action *action; // the one of those to judge, or NULL for all
    bool has_body;                // data, trailers or a WebSocket's messages may follow its head
    bool has_password;            // a secret for PostgreSQL is pinned to `to`
} judge_query;

// Whether it is a GET or a HEAD that sends more than its head.
bool query_reads_with_body(const judge_query *query);
// What the index must find for it.
rule_filter query_make_filter(const judge_query *query);

bool rule_has_port(const rule *self, uint16_t port);
// `query->action` is set if the request has any. `purpose` says which way a doubt about that goes.
bool rule_has_action(const rule *self, const judge_query *query, bool is_of_host, match_purpose purpose);
// The `upload=` and `rate=` of a rule also bind an action that only may be the rule's.
bool rule_binds(const rule *self, const judge_query *query);
// Calls `visit` for each rule in force about the host, but for some that cannot match: see
// rule_filter. For GitHub's API, those that restrict pushes to its website follow, with `is_of_host` false.
void rule_match_visit(const policy *rules, const judge_query *query,
                      void (*visit)(const rule *, bool, void *), void *context);
// Calls `visit` for each rule that has a rate and matches the query, with how many calls it counts.
void rule_match_visit_rates(const policy *rules, const judge_query *query,
                            void (*visit)(const rule *limit, uint32_t calls, void *context), void *context);
// Calls `visit` for each rule with methods and a path that let it match a request, whatever that does. For
// GitHub's API, those include the rules that restrict pushes to its website.
void rule_match_visit_candidates(const policy *rules, const judge_query *query,
                                 void (*visit)(const rule *, void *), void *context);

// Whether it is api.github.com, or the API of an enterprise on ghe.com.
bool host_is_github_api(const host *name);

// How many times a query is judged: once for each action that it is about, and once if it has none.
size_t query_count_actions(const judge_query *query);
judge_query query_narrow_to_action(const judge_query *query, size_t index);
bool rule_has_any_action(const rule *self, const judge_query *query);
