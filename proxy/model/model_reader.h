// Finds what the JSON of a request would have a model's API do, as the body streams through.
//
// An API cannot act on half of a JSON value. So the body may go on as it is read, provided that reading stops
// at each finding until that has been allowed.
#pragma once

#include "proxy/model/model_apis.h"
#include "proxy/model/model_finding.h"
#include "proxy/wire/json_stream.h"

enum { MODEL_DEPTH_MAX = 64 }; // outside the client's own data

// A member of an object: its key, and what that means for its value.
typedef struct {
    model_key key;
    model_list list;
    slice name;
    bool may_be_tool; // Gemini names a tool by its key
} model_member;

// {0} is at the start of a body. Set `holds_tools` if a tool may be replaced.
typedef struct {
    bool holds_tools;
    buffer text; // what has come, and has not been taken
    size_t read;
    json_stream stream;
    model_member member;                  // whose value is next
    model_member within[MODEL_DEPTH_MAX]; // whose values are open
    size_t skipped_from;                  // the depth of the value that is being skipped, or 0
    size_t tool_depth, tool_start;        // of the tool that is held. Its depth is 0 if there is none.
    bool tool_fetches;
    bool has_named_host; // for a container, in the last token
    buffer value, edited;
} model_reader;

MUST_USE status model_reader_put(model_reader *self, slice more);
// Reads up to the next finding, which may be none. STATUS_WAITING if the text ends first. `out` must be none.
// A failure's message is a clause that never quotes the text.
MUST_USE status model_reader_next(model_reader *self, model_finding *out);
// After FINDING_FETCH_TOOL: the tool's JSON, and a way to send another in its place.
slice model_reader_get_tool(const model_reader *self);
MUST_USE status model_reader_replace_tool(model_reader *self, slice tool);
// Gives the bytes that may go on, once the last finding has been allowed. They are valid until the next call.
// Call it before reading further.
slice model_reader_take(model_reader *self);
// Fails if the body may not end here.
MUST_USE status model_reader_finish(const model_reader *self);
// Leaves it at the start of a body.
void model_reader_free(model_reader *self);
