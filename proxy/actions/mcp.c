#include "proxy/actions/mcp.h"

#include "base/ascii.h"
#include "base/names/glob.h"
#include "proxy/actions/strict_json.h"

enum { BATCH_MAX = 256, NAME_LENGTH_MAX = 128 };

// These begin or keep a session, or list what the server has.
#define HANDSHAKE_METHODS                                                                                    \
    SLICE(                                                                                                   \
        "initialize,server/discover,ping,notifications/*,logging/setLevel,subscriptions/listen,tools/list,"  \
        "prompts/list,resources/list,resources/templates/list,tasks/list,tasks/get,tasks/result,tasks/"      \
        "cancel")

#define ENDPOINTS "/ /mcp/** /**/mcp /**/mcp/ /**/sse /message /messages /messages/ /rpc"

bool mcp_may_be_endpoint(const action_source *request) {
    return source_find_endpoint(request, TOPIC_MCP, ENDPOINTS, MATCH_TO_RESTRICT) != ENDPOINT_NONE;
}

static bool is_message(const json_t *value) {
    const json_t *method = NULL;
    return strict_json_mentions(value, "jsonrpc") || strict_json_member(value, SLICE("method"), &method) ||
           slice_contains(json_view(method), '/');
}

bool mcp_is_in(const json_t *body) {
    for (size_t i = 0; i < json_array_size(body); i++)
        if (is_message(json_array_get(body, i)))
            return true;
    return is_message(body);
}

static bool field_has(const action_source *request, const char *name, slice text) {
    slice value = {0};
    return source_get_field(request, name, &value) ||
           (value.length && slice_find(value, text) != SLICE_NOWHERE);
}

static bool is_in_session(const action_source *request) {
    return request->head && http_head_find(request->head, "mcp-session-id");
}

// The stream of the server's own messages, or the end of a session.
static bool keeps_session(const action_source *request) {
    if (source_has_method(request, "GET"))
        return source_is_upgrade(request) || !request->head ||
               field_has(request, "Accept", SLICE("text/event-stream"));
    return source_has_method(request, "DELETE") && (!request->head || is_in_session(request));
}

bool mcp_is_meant(const action_source *request, const json_t *body) {
    if (!request->has_body)
        return keeps_session(request) && (is_in_session(request) || mcp_may_be_endpoint(request));
    return mcp_is_in(body) || is_in_session(request) || mcp_may_be_endpoint(request);
}

static bool suits_a_name(char c) {
    return ascii_is_visible(c) || c == ' ';
}

static bool is_name(slice text) {
    return text.length && text.length <= NAME_LENGTH_MAX && slice_all(text, suits_a_name) &&
           slice_trim(text).length == text.length;
}

// A gateway may route by these fields, and not by the body.
static status check_field(const action_source *request, const char *name, slice in_body) {
    slice value = {0};
    TRY(request->is_message ? STATUS_OK : source_get_field(request, name, &value));
    if (value.length && !slice_equal(value, in_body))
        return failure(STATUS_INVALID, "its %s field differs from its body", name);
    return STATUS_OK;
}

static status read_tool_call(const action_source *request, const json_t *parameters, request_action *out) {
    const json_t *name = NULL;
    TRY(strict_json_member(parameters, SLICE("name"), &name));
    TRY(strict_json_member(parameters, SLICE("arguments"), &out->arguments));
    out->kind = ACTION_TOOL;
    out->name = json_view(name);
    if (!is_name(out->name))
        return failure(STATUS_INVALID, "its tool's name is not up to %d printable ASCII characters",
                       NAME_LENGTH_MAX);
    return check_field(request, "Mcp-Name", out->name);
}

static status read_message(const action_source *request, const json_t *message, request_action found,
                           action_reading *out) {
    slice method = json_member_text(message, "method");
    bool is_response = !json_object_get(message, "method");
    if (!strict_json_has_only(message,
                              is_response ? "jsonrpc,id,result,error" : "jsonrpc,id,method,params") ||
        !slice_is(json_member_text(message, "jsonrpc"), "2.0") || (!is_response && !is_name(method)))
        return failure(STATUS_INVALID, "it is not a message of JSON-RPC 2.0, with no other members");
    TRY(check_field(request, "Mcp-Method", method));
    out->may_list_tools |= slice_is(method, "tools/list");
    if (slice_is(method, "tools/call")) {
        TRY(read_tool_call(request, json_object_get(message, "params"), &found));
    } else if (strict_json_keys_are_alike(method, SLICE("tools/call"))) {
        return failure(STATUS_INVALID, "some servers would take its method for tools/call");
    } else if (!is_response && !glob_list_has(HANDSHAKE_METHODS, method, MATCH_TO_GRANT)) {
        found.kind = ACTION_MCP;
        found.name = method;
        found.arguments = json_object_get(message, "params");
    }
    return action_list_add(&out->actions, found);
}

status mcp_read(const action_source *request, action_reading *out) {
    request_action model = {ACTION_HANDSHAKE, TOPIC_MCP,
                            .endpoint = source_find_endpoint(request, TOPIC_MCP, ENDPOINTS, MATCH_TO_GRANT)};
    if (!request->has_body) {
        out->may_list_tools = source_has_method(request, "GET");
        model.topics |= source_is_upgrade(request) ? request->needs->at_named_path & TOPIC_JSON : 0;
        return action_list_add(&out->actions, model);
    }
    out->reply = REPLY_AS_JSON_RPC;
    if (!request->is_message && !source_has_method(request, "POST"))
        return failure(STATUS_INVALID, "MCP's messages are sent by POST");
    if (!json_is_array(out->body))
        return read_message(request, out->body, model, out);
    if (!json_array_size(out->body) || json_array_size(out->body) > BATCH_MAX)
        return failure(STATUS_TOO_LARGE, "its batch is empty, or has more than %d messages", BATCH_MAX);
    for (size_t i = 0; i < json_array_size(out->body); i++)
        TRY(read_message(request, json_array_get(out->body, i), model, out));
    return STATUS_OK;
}
