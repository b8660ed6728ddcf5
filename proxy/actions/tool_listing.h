// Takes the tools that are denied out of an MCP server's list, so that a model is not offered them. It is
// only a courtesy, since each call is judged: what it cannot read passes as it is.
#pragma once

#include "base/buffer.h"

typedef struct {
    bool (*is_denied)(slice name, void *context);
    void *context;
} tool_filter;

// Appends a JSON-RPC message or batch, edited or not.
void tool_listing_edit(tool_filter filter, slice message, buffer *out);
// The same for one whole event of a text/event-stream.
void tool_listing_edit_event(tool_filter filter, slice event, buffer *out);
// The length of the first event, with its blank line, or 0 if that has not ended. *scanned is how much of
// `text` an earlier call found no end in.
size_t tool_listing_measure_event(slice text, size_t *scanned);
