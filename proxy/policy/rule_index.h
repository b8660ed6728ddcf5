// Finds the rules that may bear on a request, in a time that does not depend on how many others there are.
//
// Rules are kept in chains: one for each name, wildcard and single address, which is found by its hash, and
// one for all ranges and patterns. A long chain also has a tree of its rules' ports, targets, paths and
// repositories.
#pragma once

#include "base/table.h"
#include "proxy/policy/rule.h"

typedef struct indexed_rule {
    rule rule;
    const struct indexed_rule *earlier; // in its chain
    size_t position;                    // how many are earlier
    struct chain_tree *tree;            // of the chain up to here, or NULL
} indexed_rule;

// {0} is empty. It does not own the rules, which must stay in place.
typedef struct {
    table names, subdomains, addresses;
    indexed_rule *others;
    // Of the deny and ask rules, the last to expire: of those below each domain, and of those with a pattern.
    table restricted_below;
    const rule *restricting_pattern;
} rule_index;

// What is asked. Of the rules that are alike but for a path that does not match, only the first in force need
// be visited. Those have the same target, verdict, `inspect`, `model`, `private` and `mask`, and all have
// `hosted=` or none has. The same goes for rules that differ only in a `repo=` that does not match, and in
// `until=`.
typedef struct {
    uint16_t port;
    milliseconds now;
    bool has_path;    // else none matches
    slice path;       // as the client sent it
    slice repository; // or empty
    bool wants_all;   // whatever their paths and repositories
} rule_filter;

// The caller still has to match each candidate's target, port, time, path and repository.
typedef void rule_visitor(const rule *candidate, void *context);

// The index grows within `memory`.
MUST_USE status rule_index_add(rule_index *self, indexed_rule *added, arena *memory);
// Visits the host's own chain, those of its wildcards from the narrowest, and then the ranges and patterns.
// Each goes from the last written to the first.
void rule_index_visit_host(const rule_index *self, const host *wanted, const rule_filter *filter,
                           rule_visitor *visit, void *context);
// The same, but it may leave out patterns.
void rule_index_visit_address(const rule_index *self, const ip_address *wanted, const rule_filter *filter,
                              rule_visitor *visit, void *context);
// Whether a deny or ask rule in force could be about a subdomain. A pattern could be about any.
bool rule_index_restricts_below(const rule_index *self, slice domain, milliseconds now);
void rule_index_free(rule_index *self);
