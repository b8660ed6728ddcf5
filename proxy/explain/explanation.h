// What the rules say of a request that nobody has made, and why. `stile explain` asks here, and so does a
// run's own proxy when its command asks.
#pragma once

#include "base/json.h"
#include "proxy/policy/exceptions.h"
#include "vault/secret/secret.h"

typedef struct {
    const policy *rules;
    const secret_list *secrets;
    const exception_list *answers;
} explainer;

// As typed. Only `url` must be given.
typedef struct {
    slice method, url, address;
    slice body;
} explain_request;

// The object of `stile explain --json`, with two more members for a person: `comment` and `judges_each`.
MUST_USE status explainer_explain(const explainer *self, explain_request asked, json_t **out);
// A query about a connection, at this moment. `to` must outlive it.
judge_query explainer_query(const explainer *self, const authority *to);
// Appends why the host is inspected, as a clause.
void explainer_describe_inspection(const explainer *self, const authority *to, const rule_decision *result,
                                   buffer *out);
