#include "proxy/actions/actions.h"

#include "base/encoding.h"
#include "proxy/actions/git.h"
#include "proxy/actions/git_commands.h"
#include "proxy/actions/github_paths.h"
#include "proxy/actions/graphql.h"
#include "proxy/actions/json_conditions.h"
#include "proxy/actions/mcp.h"
#include "proxy/actions/strict_json.h"

// Which readers a request goes to, as far as its head tells.
typedef struct {
    git_need git;
    bool is_github, is_github_graphql;
    action_topics topics; // of GraphQL, MCP and JSON
    bool reads_whole_body;
} reading_plan;

static bool is_by_repository(const action_source *request) {
    return (request->needs->topics & TOPIC_REPOSITORY) || host_is_github_api(&request->to->host);
}

static reading_plan make_plan(const action_source *request) {
    action_topics wanted = request->needs->topics;
    bool is_api = host_is_github_api(&request->to->host), about_git = wanted & (TOPIC_GIT | TOPIC_REPOSITORY);
    reading_plan plan = {.is_github = about_git || is_api,
                         .topics = wanted & (TOPIC_GRAPHQL | TOPIC_MCP | TOPIC_JSON)};
    if (about_git && !is_api && !request->is_message)
        plan.git = git_find_need(request);
    plan.is_github_graphql = plan.is_github && !plan.git && github_is_graphql(request, MATCH_TO_RESTRICT);
    if (plan.is_github_graphql)
        plan.topics |= TOPIC_GRAPHQL;
    else if (is_api)
        plan.topics &= ~(action_topics)TOPIC_GRAPHQL;
    return plan;
}

static void choose_wants(const action_source *request, const reading_plan *plan, body_progress *out) {
    if (plan->git)
        out->wants = plan->git == GIT_NEEDS_COMMANDS ? WANTS_COMMANDS
                     : plan->git == GIT_NEEDS_JSON   ? WANTS_ALL
                                                     : WANTS_NOTHING;
    else if ((plan->topics & TOPIC_JSON) || (plan->is_github && github_path_moves_ref(request)) ||
             ((plan->topics & TOPIC_GRAPHQL) && graphql_may_be_in_text(request)))
        out->wants = WANTS_ALL;
    else
        out->wants = plan->topics || is_by_repository(request) ? WANTS_JSON : WANTS_NOTHING;
}

static bool wants_whole(const action_source *request, const body_progress *progress) {
    return progress->wants == WANTS_ALL ||
           (progress->wants == WANTS_JSON && strict_json_may_begin(request->body));
}

// Each pattern costs a pass over every reading of the path.
static bool has_long_path(const action_source *request) {
    return slice_head(request->path, slice_find_byte(request->path, '?')).length > ACTION_PATH_MAX;
}

bool actions_need_more(const action_source *request, body_progress *progress) {
    if (!request->has_body || request->is_whole || request->fault || has_long_path(request))
        return false;
    if (!progress->wants) {
        reading_plan plan = make_plan(request);
        choose_wants(request, &plan, progress);
    }
    if (progress->wants != WANTS_COMMANDS)
        return wants_whole(request, progress);
    // Only the end of the body tells git's probe from the start of something else.
    return slice_is(request->body, "0000") || !git_commands_are_whole(request->body, &progress->scanned);
}

// After a failure, puts one action that could be anything of these topics in place of those that were read.
static status give_up(status result, request_action model, action_topics topics, action_reading *out) {
    if (result == STATUS_NO_MEMORY)
        return result;
    TRY(reading_note_cause(out));
    out->actions.count = 0;
    if (out->reply == REPLY_AS_GIT_REPORT) // it would have to name each ref
        out->reply = REPLY_AS_TEXT;
    return action_list_add(&out->actions, (request_action){ACTION_UNREADABLE, topics, .reach = model.reach,
                                                           .repository = model.repository});
}

// Sets `out->body`, unless the request has none or it is plainly not JSON.
static status parse_body(const action_source *request, const reading_plan *plan, action_reading *out) {
    if (!plan->reads_whole_body)
        return STATUS_OK;
    if (request->fault)
        return failure(STATUS_INVALID, "%s", request->fault);
    slice type = {0};
    TRY(source_get_media_type(request, &type));
    if (!strict_json_may_begin(request->body) || slice_is_any_case(type, "application/graphql"))
        return STATUS_OK;
    return strict_json_parse(request->body, &out->body);
}

static status read_git(const action_source *request, const reading_plan *plan, action_reading *out) {
    request_action model = {0};
    status result = git_read(request, &model, out);
    bool is_mixed = ((plan->topics & TOPIC_GRAPHQL) && graphql_is_in(request, out->body)) ||
                    ((plan->topics & TOPIC_MCP) && mcp_is_in(out->body));
    if (is_mixed)
        result = failure(STATUS_INVALID, "its path is git's, and it holds a call of another kind");
    if (result && result != STATUS_NO_MEMORY && request->fault && plan->git != GIT_NEEDS_NO_BODY)
        result = failure(result, "%s", request->fault);
    return result ? give_up(result, model,
                            TOPIC_GIT | (model.reach == REACH_ONE && !is_mixed ? 0 : plan->topics), out)
                  : STATUS_OK;
}

static status read_plain(const action_source *request, const reading_plan *plan, action_reading *out) {
    if (source_is_upgrade(request) && (request->needs->at_named_path & TOPIC_JSON))
        return action_list_add(&out->actions, (request_action){ACTION_HANDSHAKE, .topics = TOPIC_JSON,
                                                               .endpoint = ENDPOINT_BY_RULE});
    TRY(plan->is_github ? github_path_read(request, out)
                        : action_list_add(&out->actions, (request_action){.arguments = out->body}));
    // A rule that named only its method and path would allow each call there.
    if ((plan->topics & TOPIC_GRAPHQL) && graphql_may_be_endpoint(request))
        out->actions.items->topics |= TOPIC_GRAPHQL;
    if ((plan->topics & TOPIC_MCP) && mcp_may_be_endpoint(request))
        out->actions.items->topics |= TOPIC_MCP;
    return STATUS_OK;
}

// One path can be the endpoint of both.
static bool is_only_mcp(const action_source *request, const json_t *body) {
    return mcp_is_in(body) && !graphql_is_in(request, body) && !source_get_query(request).length;
}

// `parsed` is how the body fared as JSON.
static status read_call(const action_source *request, const reading_plan *plan, status parsed,
                        action_reading *out) {
    action_topics protocols = plan->topics & (TOPIC_GRAPHQL | TOPIC_MCP);
    bool is_mcp = (protocols & TOPIC_MCP) && mcp_is_meant(request, out->body);
    bool is_graphql = (protocols & TOPIC_GRAPHQL) && graphql_is_meant(request, out->body);
    // Malformed JSON could hide a call at any path, but no server takes one by PUT, as files are sent.
    if (!is_mcp && !is_graphql && !(parsed && protocols && !source_has_method(request, "PUT")))
        return read_plain(request, plan, out);
    status result = parsed;
    if (parsed) {
        out->reply = request->is_message ? REPLY_AS_TEXT
                     : is_graphql        ? REPLY_AS_GRAPHQL
                     : is_mcp            ? REPLY_AS_JSON_RPC
                                         : REPLY_AS_TEXT;
    } else if (plan->is_github_graphql && !github_is_graphql(request, MATCH_TO_GRANT)) {
        result = failure(STATUS_INVALID, "its path is GitHub's GraphQL endpoint only to some readers");
    } else if (is_graphql && !(is_mcp && is_only_mcp(request, out->body))) {
        result = graphql_read(request, plan->is_github_graphql, out);
    } else {
        result = mcp_read(request, out);
    }
    if (result)
        TRY(give_up(result, (request_action){.reach = plan->is_github_graphql ? REACH_UNKNOWN : REACH_NONE},
                    protocols | (plan->is_github_graphql ? TOPIC_GIT : 0), out));
    // Whatever a body looks like, a REST call still does what its path says.
    bool is_endpoint = plan->is_github_graphql ||
                       (out->actions.items->kind != ACTION_UNREADABLE &&
                        out->actions.items->endpoint != ENDPOINT_NONE && !github_path_is_rest(request));
    return plan->is_github && !is_endpoint ? github_path_read(request, out) : STATUS_OK;
}

// A retry of an MCP call has a new id, and so only the arguments count.
static status make_digest(const action_source *request, const reading_plan *plan, action_reading *out) {
    CLEANUP(buffer_free) buffer text = {0};
    pack_slice(&text, request->method);
    pack_slice(&text, request->override);
    pack_slice(&text, request->path);
    action_list_pack(&out->actions, &text);
    bool by_arguments = out->reply == REPLY_AS_JSON_RPC && !out->actions.cause.length;
    for (size_t i = 0; by_arguments && i < out->actions.count; i++) {
        OWNED(json_decref) json_t *wrapped = json_pack("[O?]", out->actions.items[i].arguments);
        TRY(json_write(wrapped, &text));
    }
    size_t length = request->body.length, commands = 0;
    if (plan->git == GIT_NEEDS_COMMANDS && git_commands_are_whole(request->body, &commands))
        length = commands;
    if (!by_arguments && (plan->git == GIT_NEEDS_COMMANDS || plan->reads_whole_body))
        TRY(hex_encode_sha256(slice_head(request->body, length), &text));
    TRY(buffer_status(&text));
    return hex_encode_sha256(buffer_view(&text), &out->digest);
}

status actions_read(const action_source *request, action_reading *out) {
    out->actions.read_for = request->needs->topics;
    out->actions.is_by_repository = is_by_repository(request);
    if (has_long_path(request)) {
        status result = failure(STATUS_TOO_LARGE, "its path is over %d bytes", ACTION_PATH_MAX);
        TRY(give_up(result, (request_action){.reach = REACH_UNKNOWN}, request->needs->topics, out));
        return make_digest(request, &(reading_plan){0}, out);
    }
    reading_plan plan = make_plan(request);
    body_progress progress = {0};
    if (request->has_body)
        choose_wants(request, &plan, &progress);
    plan.reads_whole_body = wants_whole(request, &progress);
    status parsed = parse_body(request, &plan, out);
    TRY(parsed == STATUS_NO_MEMORY ? parsed : parsed ? reading_note_cause(out) : STATUS_OK);
    TRY(plan.git ? read_git(request, &plan, out) : read_call(request, &plan, parsed, out));
    if ((plan.topics & TOPIC_JSON) && request->has_body && !out->body) {
        status_describe("its body is not JSON");
        TRY(reading_note_cause(out));
    } else if (plan.topics & TOPIC_JSON) {
        TRY(json_conditions_test(buffer_view(&request->needs->conditions), out));
    }
    return make_digest(request, &plan, out);
}
