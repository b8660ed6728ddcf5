// GraphQL as it travels: in a URL, a form, JSON, a batch or a WebSocket message.
#pragma once

#include "proxy/actions/reading.h"

// Whether some reading of the path is that of a GraphQL endpoint, by its last segment or by a rule.
bool graphql_may_be_endpoint(const action_source *request);
// Whether the body could be GraphQL without being JSON.
bool graphql_may_be_in_text(const action_source *request);
// Whether it holds a document, wherever it is sent. `body` is its JSON, or NULL.
bool graphql_is_in(const action_source *request, const json_t *body);
// Whether a server could take it for GraphQL.
bool graphql_is_meant(const action_source *request, const json_t *body);
// `out->body` is its JSON, if it has any. With `is_github`, also finds the repository and the refs of each
// call.
MUST_USE status graphql_read(const action_source *request, bool is_github, action_reading *out);
