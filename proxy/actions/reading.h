// A request or a WebSocket message whose actions are being read, and what has been read of it.
#pragma once

#include "proxy/policy/action_needs.h"
#include "proxy/wire/message.h"

enum {
    ACTION_BODY_MAX = 16 << 20, // how much is held to be read, both as it came and decoded
    ACTION_PATH_MAX = 2048,     // without the query
};

typedef struct {
    const authority *to;
    slice method, override, path;
    const http_head *head; // NULL for a request that is only supposed, whose fields are then taken to suit it
    const action_needs *needs;
    bool has_body;
    bool is_message;   // `body` is a WebSocket message, on the connection that the request opened
    slice body;        // decoded: all of it, or as much as actions_need_more asked for
    bool is_whole;     // there is no more
    const char *fault; // why no more of it can be had, as a clause; or NULL
} action_source;

// How the client wants to be refused.
typedef enum {
    REPLY_AS_TEXT,
    REPLY_AS_GIT_REPORT,
    REPLY_AS_LFS,
    REPLY_AS_GRAPHQL,
    REPLY_AS_GRAPHQL_EVENT,     // of graphql-transport-ws
    REPLY_AS_OLD_GRAPHQL_EVENT, // of subscriptions-transport-ws
    REPLY_AS_JSON_RPC,
} reply_style;

// {0} is empty.
typedef struct {
    action_list actions;
    json_t *body;  // as JSON, or NULL
    json_t *kept;  // other values that `arguments` point into
    buffer digest; // hexadecimal. A retry has the same one, and a request that does anything else has not.
    size_t github_values; // how many have been searched for node ids
    reply_style reply;
    bool has_side_band;  // for REPLY_AS_GIT_REPORT
    bool may_list_tools; // the response may hold an MCP server's list of them
} action_reading;

// Whether the method, and any override, is `wanted`.
bool source_has_method(const action_source *self, const char *wanted);
bool source_only_reads(const action_source *self);
bool source_is_upgrade(const action_source *self);
// Whether the path matches any of the patterns, which have spaces between.
bool source_has_path(const action_source *self, const char *patterns, match_purpose purpose);
// `names` are the usual paths of that topic's endpoints, as source_has_path takes them.
endpoint_kind source_find_endpoint(const action_source *self, action_topics topic, const char *names,
                                   match_purpose purpose);
// The value of a field, or empty. Fails if there are two.
MUST_USE status source_get_field(const action_source *self, const char *name, slice *out);
// The same for Content-Type, without its parameters. Fails for a charset other than UTF-8.
MUST_USE status source_get_media_type(const action_source *self, slice *out);
// The query of its URL.
slice source_get_query(const action_source *self);
// Appends the decoded value of a parameter of a query or a form. STATUS_NOT_FOUND if there is none, and
// STATUS_INVALID if servers could differ on it.
MUST_USE status form_get_parameter(slice form, const char *name, buffer *out);

// Takes the reference, and gives the value back. NULL if out of memory.
const json_t *reading_keep(action_reading *self, json_t *value);
// Notes the latest failure's message as the cause of a doubt, unless there is one already.
MUST_USE status reading_note_cause(action_reading *self);
// Frees the JSON, but for what a refusal needs of it.
void action_reading_drop_arguments(action_reading *self);
void action_reading_free(action_reading *self);
