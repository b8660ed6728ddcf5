// Finds the rules that may bear on a request, in a time that does not depend on how many others there are.
//
// Rules are kept in chains: one for each name, wildcard and single address, which is found by its hash, and
// one for all ranges and patterns. A long chain also has a tree of its rules' ports, targets and paths.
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
} rule_index;

// Which of the rules that have a path are wanted.
typedef enum {
    // Only the first in force of those that are alike in target, verdict, `inspect`, `model`, `private`,
    // `mask`
    // and in having `hosted=`. Those are all that counts of a rule whose path does not match.
    PATHS_SAMPLED,
    PATHS_MATCHING, // those too, and each whose path may match
    PATHS_ALL,
} wanted_paths;

typedef struct {
    uint16_t port;
    milliseconds now;
    wanted_paths paths;
    slice path; // as the client sent it
} rule_filter;

// The caller still has to match each candidate's target, port, time and path.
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
void rule_index_free(rule_index *self);
