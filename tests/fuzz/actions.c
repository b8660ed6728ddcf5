// The readers of what a request does.
#include "tests/fuzz/fuzz.h"

#include "proxy/actions/actions.h"
#include "proxy/actions/git_commands.h"
#include "proxy/actions/github_nodes.h"
#include "proxy/actions/graphql_calls.h"
#include "proxy/actions/replies.h"
#include "proxy/actions/tool_listing.h"
#include "proxy/wire/http1_head.h"
#include "proxy/wire/websocket_message.h"

// What was read crosses to the keeper unchanged, and can be refused in the client's language.
static void check_reading(const action_reading *reading, const http_head *head) {
    CLEANUP(buffer_free) buffer packed = {0}, again = {0};
    CLEANUP(action_list_free) action_list copy = {0};
    CLEANUP(action_reply_free) action_reply reply = {0};
    REQUIRE(reading->actions.count && buffer_length(&reading->digest));
    action_list_pack(&reading->actions, &packed);
    REQUIRE(!action_list_unpack(buffer_view(&packed), &copy));
    action_list_pack(&copy, &again);
    REQUIRE(slice_equal(buffer_view(&packed), buffer_view(&again)));
    REQUIRE(!action_reply_write(reading, head,
                                (reply_text){.summary = SLICE("no"), .explanation = SLICE("no\n")}, &reply));
}

// A byte of flags, a request's head, and its body. The start that the reader asks for gives the same actions
// as the whole.
void fuzz_actions(slice input) {
    size_t flags = fuzz_take_step(&input) - 1, end = slice_find(input, SLICE("\r\n\r\n"));
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    authority to;
    if (end == SLICE_NOWHERE || http1_read_request(slice_take(&input, end + 4), &head) ||
        authority_parse(head.host, 443, &to) || !head.path.length)
        return;
    CLEANUP(action_needs_free)
    action_needs needs = {.topics = flags & 31, .at_named_path = flags & 32 ? 31 : 0};
    needs.near_named_path = needs.at_named_path;
    buffer_put_text(&needs.conditions, "/a/b:c* /0/x~1y:1");
    action_source source = {&to,
                            head.method,
                            .path = head.path,
                            .head = &head,
                            .needs = &needs,
                            .has_body = input.length > 0,
                            .body = slice_head(input, 0)};
    source.is_message = source.is_whole = input.length && (flags & 64);
    for (body_progress progress = {0}; actions_need_more(&source, &progress);) {
        source.is_whole = source.body.length == input.length;
        source.body = slice_head(input, source.body.length + 7);
    }
    CLEANUP(action_reading_free) action_reading early = {0}, late = {0};
    source.body = source.is_message ? input : source.body;
    REQUIRE(!actions_read(&source, &early));
    source.body = input;
    source.is_whole = true;
    REQUIRE(!actions_read(&source, &late));
    REQUIRE(slice_equal(buffer_view(&early.digest), buffer_view(&late.digest)));
    action_reading_drop_arguments(&early);
    check_reading(&early, &head);
    check_reading(&late, &head);
}

void fuzz_git_commands(slice input) {
    CLEANUP(action_reading_free) action_reading reading = {0};
    size_t length = 0;
    bool is_whole = git_commands_are_whole(input, &length);
    if (git_commands_read(input, (request_action){.kind = ACTION_GIT}, &reading))
        return;
    REQUIRE(is_whole);
    for (size_t i = 0; i < reading.actions.count; i++) {
        slice ref = reading.actions.items[i].ref;
        REQUIRE(git_is_ref_name(ref) && slice_find(slice_head(input, length), ref) != SLICE_NOWHERE);
    }
}

static status note_call(const graphql_call *call, void *out) {
    buffer_printf(out, "%.*s %.*s", SLICE_ARGS(call->operation), SLICE_ARGS(call->field));
    return json_write(call->arguments, out);
}

// A document that is read is whole: an operation after it is read too.
void fuzz_graphql(slice input) {
    CLEANUP(buffer_free) buffer calls = {0}, longer = {0}, more_calls = {0};
    OWNED(json_decref) json_t *variables = json_pack("{s{ss}}", "v", "$", "v");
    if (graphql_visit_calls(input, variables, &(graphql_cost){0}, note_call, &calls))
        return;
    buffer_put(&longer, input);
    buffer_put_text(&longer, "\nmutation{z}");
    buffer_put_text(&calls, "mutation z{}");
    status result =
        graphql_visit_calls(buffer_view(&longer), variables, &(graphql_cost){0}, note_call, &more_calls);
    REQUIRE(result == STATUS_TOO_LARGE ||
            (!result && slice_equal(buffer_view(&calls), buffer_view(&more_calls))));
}

void fuzz_github_nodes(slice input) {
    OWNED(json_decref) json_t *ids = json_pack("[ss]", "A", "B"), *found = NULL;
    if (github_nodes_read(input, ids, &found))
        return;
    github_node node = github_node_of(json_object_get(found, "B"));
    REQUIRE(json_object_size(found) == 2 && (!node.ref.length || git_is_ref_name(node.ref)));
    REQUIRE(!node.repository.length || repository_is_name(node.repository));
}

static bool is_denied(slice name, void *unused) {
    (void)unused;
    return slice_starts_with(name, SLICE("d"));
}

// What has been edited has nothing more to take out.
void fuzz_tool_listing(slice input) {
    tool_filter filter = {is_denied, NULL};
    size_t scanned = 0, length = tool_listing_measure_event(input, &scanned);
    void (*edit)(tool_filter, slice, buffer *) = length ? tool_listing_edit_event : tool_listing_edit;
    CLEANUP(buffer_free) buffer once = {0}, twice = {0};
    REQUIRE(length <= input.length);
    edit(filter, length ? slice_head(input, length) : input, &once);
    edit(filter, buffer_view(&once), &twice);
    REQUIRE(slice_equal(buffer_view(&once), buffer_view(&twice)));
}

static status regather(slice input, size_t step, buffer *out) {
    websocket_gatherer gatherer = {0};
    status result = STATUS_OK;
    for (slice piece = {0}; !result && (piece.length || (piece = slice_take(&input, step)).length);) {
        result = websocket_gather(&gatherer, &piece, 4096, out);
        if (gatherer.is_whole)
            websocket_release(&gatherer, out);
    }
    websocket_release(&gatherer, NULL);
    return result;
}

// Any split gives the same messages.
void fuzz_websocket_messages(slice input) {
    size_t step = fuzz_take_step(&input);
    CLEANUP(buffer_free) buffer whole = {0}, split = {0};
    REQUIRE(regather(input, SIZE_MAX, &whole) == regather(input, step, &split));
    REQUIRE(slice_equal(buffer_view(&whole), buffer_view(&split)));
}
