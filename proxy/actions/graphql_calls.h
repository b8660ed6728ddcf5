// The root fields of a GraphQL document: what it calls, and with which arguments.
#pragma once

#include "proxy/actions/graphql_syntax.h"

enum { GRAPHQL_CALLS_MAX = 256 };

typedef struct {
    slice operation; // "query", "mutation" or "subscription"
    slice field;
    json_t *arguments;       // with the variables' values in place; borrowed
    bool goes_deeper;        // some field that it selects has fields of its own
    bool finds_repositories; // one of those, at any depth, is `repositories`, or `repository` with arguments
} graphql_call;

// What the documents of one request have cost so far. {0} at first.
typedef struct {
    size_t steps, values, calls;
} graphql_cost;

typedef status graphql_call_visitor(const graphql_call *call, void *context);

// Visits those of every operation: the name that chooses one is the client's to give, and servers differ on
// it. `variables` is an object or NULL.
MUST_USE status graphql_visit_calls(slice text, const json_t *variables, graphql_cost *cost,
                                    graphql_call_visitor *visit, void *context);
