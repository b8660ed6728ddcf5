// Which rules are about a request, and whether each holds what it does. Only the judge includes it.
#pragma once

#include "proxy/policy/judge.h"

match_purpose rule_purpose(const rule *self);
bool rule_has_port(const rule *self, uint16_t port);
// `query->action` is set if the request has any. `purpose` says which way a doubt about that goes.
bool rule_has_action(const rule *self, const judge_query *query, bool is_of_host, match_purpose purpose);
// The `upload=` and `rate=` of a rule also bind an action that only may be the rule's.
bool rule_binds(const rule *self, const judge_query *query);
// Calls `visit` for each rule in force about the host. For GitHub's API, those that restrict pushes to its
// website follow, with `is_of_host` false.
void rule_match_visit(const policy *rules, const judge_query *query,
                      void (*visit)(const rule *, bool, void *), void *context);
// How many times a query is judged: once for each action that it is about, and once if it has none.
size_t query_count_actions(const judge_query *query);
judge_query query_narrow_to_action(const judge_query *query, size_t index);
bool rule_has_any_action(const rule *self, const judge_query *query);
