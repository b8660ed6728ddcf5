// Finds the rules that may be about a host. Names, wildcards and single addresses are hashed, so their number
// does not matter. Ranges and patterns are tried in turn.
#pragma once

#include "base/table.h"
#include "proxy/policy/rule.h"

typedef struct indexed_rule {
    rule rule;
    struct indexed_rule *earlier; // with the same key
} indexed_rule;

// {0} is empty. It does not own the rules, which must stay in place.
typedef struct {
    table names, subdomains, addresses;
    indexed_rule *others;
} rule_index;

// The caller still has to match each candidate's target.
typedef void rule_visitor(const rule *candidate, void *context);

MUST_USE status rule_index_add(rule_index *self, indexed_rule *added);
void rule_index_visit_host(const rule_index *self, const host *wanted, rule_visitor *visit, void *context);
void rule_index_visit_address(const rule_index *self, const ip_address *wanted, rule_visitor *visit,
                              void *context);
void rule_index_free(rule_index *self);
