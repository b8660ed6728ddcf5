// What a call of GitHub's GraphQL API concerns: its repositories, and the refs that it moves.
#pragma once

#include "proxy/actions/graphql_calls.h"
#include "proxy/actions/reading.h"

// Adds an action like `model` for each repository, node id and ref of the call. An action with a node id
// could concern any repository, until that is looked up.
MUST_USE status github_graphql_add(const graphql_call *call, request_action model, action_reading *out);
