// One rule: a verdict, what it is about, and its options.
#pragma once

#include "base/clock.h"
#include "base/names/scope.h"

typedef enum { VERDICT_DENY, VERDICT_ASK, VERDICT_ALLOW } verdict;

// "deny", "ask" or "allow".
const char *verdict_name(verdict self);

typedef struct {
    verdict action;
    target target; // a line with several targets makes a rule of each
    scope scope;
    bool inspect, tunnel, raw, private, broad, mask, quiet;
    milliseconds until; // 0 for never
    uint64_t upload;    // 0 for no limit
    bool for_project;   // it holds only in this project, or for this run
    const char *source; // the file that it came from
    unsigned line;
    const char *text;   // the rule in its one spelling: "allow a.test methods=GET"
    const char *reason; // the comment after it, or NULL
} rule;

bool rule_has_expired(const rule *self, milliseconds now);
// Compares the host and the port. With no port, a deny rule is about every port.
bool rule_is_about(const rule *self, const authority *to);
