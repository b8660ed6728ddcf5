// What the head of a request to a model's API says: whether it is asked about, and whether its body is read.
#pragma once

#include "proxy/actions/reading.h"

typedef struct {
    slice hosted; // the name that it is asked about by, or empty
    bool is_read; // its body, or each message of its WebSocket
} model_plan;

// A failure's message is a clause.
MUST_USE status model_request_plan(const action_source *request, model_plan *out);
