#include "proxy/actions/github_nodes.h"

#include "base/ascii.h"
#include "base/names/repository.h"
#include "proxy/actions/git_commands.h"
#include "proxy/actions/strict_json.h"

enum { ID_MAX = 2048 }; // a ref's id holds its name

#define IN_REPOSITORY " { repository { nameWithOwner } }"

static const char query[] =
    "query StileLookUp($ids: [ID!]!) { nodes(ids: $ids) { id"
    " ... on Repository { nameWithOwner } ... on Issue { number } ... on PullRequest { number }"
    " ... on Ref { prefix name repository { nameWithOwner } }"
    " ... on RepositoryNode" IN_REPOSITORY " ... on GitObject" IN_REPOSITORY " ... on Label" IN_REPOSITORY
    " ... on Milestone" IN_REPOSITORY " ... on PullRequestReviewThread" IN_REPOSITORY
    " ... on Release" IN_REPOSITORY " ... on CheckRun" IN_REPOSITORY " ... on CheckSuite" IN_REPOSITORY
    " ... on Deployment" IN_REPOSITORY " ... on DiscussionComment { discussion" IN_REPOSITORY " } } }";

static bool suits_an_id(char c) {
    return ascii_is_alphanumeric(c) || slice_contains(SLICE("_-+/="), c);
}

bool github_is_node_id(slice text) {
    return text.length && text.length <= ID_MAX && slice_all(text, suits_an_id);
}

status github_nodes_write_query(const json_t *ids, buffer *out) {
    OWNED(json_decref) json_t *body = json_pack("{ss s{sO}}", "query", query, "variables", "ids", ids);
    return json_write(body, out);
}

// NULL if out of memory.
static json_t *summarise(const json_t *node) {
    const json_t *owner = json_object_get(node, "discussion");
    owner = json_object_get(owner ? owner : node, "repository");
    slice name = json_member_text(owner ? owner : node, "nameWithOwner");
    CLEANUP(buffer_free) buffer ref = {0};
    buffer_put(&ref, json_member_text(node, "prefix"));
    buffer_put(&ref, json_member_text(node, "name"));
    return json_pack("[ooI]", json_from_slice(repository_is_name(name) ? name : SLICE("")),
                     json_from_slice(git_is_ref_name(buffer_view(&ref)) ? buffer_view(&ref) : SLICE("")),
                     (json_int_t)json_member_number(node, "number"));
}

status github_nodes_read(slice response, const json_t *ids, json_t **out) {
    OWNED(json_decref) json_t *parsed = NULL, *found = json_object();
    TRY(strict_json_parse(response, &parsed));
    const json_t *nodes = json_object_get(json_object_get(parsed, "data"), "nodes");
    if (json_array_size(nodes) != json_array_size(ids))
        return failure(STATUS_INVALID, "GitHub answered with an error");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        if (!json_is_object(json_array_get(nodes, i)))
            return failure(STATUS_INVALID, "GitHub knows no such node");
        if (!json_member_set(found, json_view(json_array_get(ids, i)), summarise(json_array_get(nodes, i))))
            return failure_memory();
    }
    *out = TAKE(found);
    return STATUS_OK;
}

github_node github_node_of(const json_t *found) {
    return (github_node){json_view(json_array_get(found, 0)), json_view(json_array_get(found, 1)),
                         (uint32_t)json_integer_value(json_array_get(found, 2))};
}
