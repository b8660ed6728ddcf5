// The Model Context Protocol: JSON-RPC over its HTTP transports, old and new, or over WebSocket.
#pragma once

#include "proxy/actions/reading.h"

// Whether some reading of the path is that of an MCP endpoint, by its name or by a rule.
bool mcp_may_be_endpoint(const action_source *request);
// Whether the JSON, which may be NULL, is or holds a JSON-RPC message.
bool mcp_is_in(const json_t *body);
// Whether a server could take it for MCP.
bool mcp_is_meant(const action_source *request, const json_t *body);
// `out->body` is its JSON, if it has any.
MUST_USE status mcp_read(const action_source *request, action_reading *out);
