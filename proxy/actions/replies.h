// A refusal in the client's own language, which its user or its model gets to read.
#pragma once

#include "proxy/actions/reading.h"

typedef struct {
    slice summary;                 // one line
    slice explanation;             // lines, each with its line end
    const request_action *culprit; // that the summary is about, or NULL
    // Whether another action would have been refused by itself. It may be NULL.
    bool (*is_refused)(const request_action *other, const void *context);
    const void *context;
} reply_text;

typedef struct {
    const char *media_type; // NULL if the client has no such language
    bool is_success;        // the client reads it only in a response of 200
    buffer body;
} action_reply;

// Whether the client is one of GitHub's REST API. It gets JSON even if nothing was read, since gh shows no
// other body.
bool action_reply_suits_github(const http_head *request);
void action_reply_free(action_reply *self);
MUST_USE status action_reply_write(const action_reading *refused, const http_head *request, reply_text text,
                                   action_reply *out);
