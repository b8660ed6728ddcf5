// One rule: a verdict, what it is about, and its options.
#pragma once

#include "base/clock.h"
#include "base/names/scope.h"
#include "proxy/policy/action_limits.h"

enum { RATE_MAX = 1000000 };

typedef enum { VERDICT_DENY, VERDICT_ASK, VERDICT_ALLOW } verdict;

// "deny", "ask" or "allow".
const char *verdict_name(verdict self);

typedef struct {
    verdict action;
    target target; // a line with several targets makes a rule of each
    scope scope;
    action_limits limits;
    bool inspect, tunnel, raw, ssh, postgres, private, broad, mask, quiet;
    bool model, foreign, no_body, go_proxy;
    milliseconds until; // 0 for never
    uint64_t upload;    // 0 for no limit
    uint32_t rate;      // how many in each `period`; 0 for no limit
    milliseconds period;
    bool for_project;   // it holds only in this project, or for this run
    const char *source; // the file that it came from
    unsigned line;
    const char *text;   // the rule in its one spelling: "allow a.test methods=GET"
    const char *reason; // the comment after it, or NULL
} rule;

match_purpose rule_purpose(const rule *self);
// Whether it must see each request: it has methods, a path, an option about actions, a rate, `no-body` or
// `go-proxy`.
bool rule_is_scoped(const rule *self);
// Whether all that it matches is a read: a GET or a HEAD, a fetch of git's, a GraphQL query or npm's audit.
bool rule_only_reads(const rule *self);
// Whether it denies or asks about pushes. Such a rule also holds for an API's call that does what a push
// does.
bool rule_restricts_refs(const rule *self);
// The option under which its traffic passes unread: "raw", "ssh", "postgres" or "tunnel". NULL for none.
const char *rule_get_unread_option(const rule *self);
void rule_drop_unread_options(rule *self);
bool rule_has_expired(const rule *self, milliseconds now);
// Compares the host and the port. With no port, a deny rule is about every port.
bool rule_is_about(const rule *self, const authority *to);
