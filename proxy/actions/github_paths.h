// What GitHub's paths say: the repository of a page or a REST call, and the ref that a call moves.
#pragma once

#include "proxy/actions/reading.h"

// Whether it is for GitHub's GraphQL endpoint.
bool github_is_graphql(const action_source *request, match_purpose purpose);
// Gives the action the repository that the path names after `prefix`, if every reading of the path agrees.
void github_name_repository(const action_source *request, const char *prefix, request_action *out);
// Whether some reading of the path is within a repository, in the REST API.
bool github_path_is_rest(const action_source *request);
// Whether it is a REST call that may move a ref.
bool github_path_moves_ref(const action_source *request);
// Adds the actions of a request that is neither git nor GraphQL. `out->body` is its JSON, if it has any.
MUST_USE status github_path_read(const action_source *request, action_reading *out);

// Appends the ref that a call's argument names, or an open ref if GitHub could read it in two ways. `folder`
// is "refs/heads/" or "refs/tags/" for a short name, and "refs/" for a whole one.
void github_put_ref(const char *folder, slice name, buffer *out);
