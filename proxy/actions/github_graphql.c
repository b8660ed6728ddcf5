#include "proxy/actions/github_graphql.h"

#include "base/names/glob.h"
#include "base/names/repository.h"
#include "proxy/actions/git_commands.h"
#include "proxy/actions/github_nodes.h"
#include "proxy/actions/github_paths.h"

// The arguments that hold node ids. In GitHub's schema every ID of a mutation's input has such a name.
#define ID_KEYS SLICE("id,ids,*Id,*Ids,inReplyTo,allowedActors,reviewers")
// Of those, the ones that are no node's, and those that the schema holds to people, teams or types of issue.
#define KEYS_OF_NO_REPOSITORY                                                                                \
    SLICE("clientMutationId,externalId,assigneeIds,actorId,actorIds,userIds,botIds,teamIds,issueTypeId")

enum { VALUES_MAX = 10000 };

// The repositories of one call, as actions.
typedef struct {
    action_list places;
    size_t values;
} place_search;

static void place_search_free(place_search *self) {
    action_list_free(&self->places);
}

static status add_place(place_search *self, request_action place) {
    if (self->places.count == GITHUB_NODES_MAX)
        return failure(STATUS_TOO_LARGE, "it has more than %d node ids", GITHUB_NODES_MAX);
    return action_list_add(&self->places, place);
}

static status add_named(place_search *self, slice name) {
    return add_place(self, repository_is_name(name) ? (request_action){.reach = REACH_ONE, .repository = name}
                                                    : (request_action){.reach = REACH_UNKNOWN});
}

// NOLINTNEXTLINE(misc-no-recursion): the parsers bound the depth
static status find_places(place_search *self, slice key, const json_t *value) {
    if (++self->values > VALUES_MAX)
        return failure(STATUS_TOO_LARGE, "a call has more than %d values in its arguments", VALUES_MAX);
    for (size_t i = 0; i < json_array_size(value); i++)
        TRY(find_places(self, key, json_array_get(value, i)));
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, name, member)
        TRY(find_places(self, slice_of(name), member));
    if (json_is_array(value) || json_is_object(value) || json_is_null(value))
        return STATUS_OK;
    if (slice_is(key, "repositoryNameWithOwner"))
        return add_named(self, json_view(value));
    if (!glob_list_has(ID_KEYS, key, MATCH_TO_GRANT) || action_words_have(KEYS_OF_NO_REPOSITORY, ',', key))
        return STATUS_OK;
    slice id = json_view(value);
    return add_place(
        self, (request_action){.reach = REACH_UNKNOWN, .node = github_is_node_id(id) ? id : SLICE("")});
}

static status find_places_of_query(place_search *self, const graphql_call *call) {
    const json_t *given = call->arguments;
    if (slice_is(call->field, "repository")) {
        CLEANUP(buffer_free) buffer name = {0};
        buffer_put(&name, json_member_text(given, "owner"));
        buffer_put_byte(&name, '/');
        buffer_put(&name, json_member_text(given, "name"));
        return add_named(self, buffer_view(&name));
    }
    if (slice_is(call->field, "search")) {
        request_action place = {0};
        bool finds_posts =
            glob_list_has(SLICE("ISSUE*,DISCUSSION"), json_member_text(given, "type"), MATCH_TO_GRANT);
        github_name_searched(finds_posts ? json_member_text(given, "query") : SLICE(""), &place);
        return add_place(self, place);
    }
    if (slice_is(call->field, "node") || slice_is(call->field, "nodes"))
        return find_places(self, SLICE(""), given);
    bool is_neutral =
        action_words_have(SLICE("__type,__schema,__typename,rateLimit"), ',', call->field) ||
        (action_words_have(SLICE("viewer,user,organization,repositoryOwner"), ',', call->field) &&
         !call->goes_deeper);
    return is_neutral ? add_place(self, (request_action){.reach = REACH_NEUTRAL}) : STATUS_OK;
}

static status add_move(action_list *moves, git_verb verb, const char *folder, slice name) {
    CLEANUP(buffer_free) buffer ref = {0};
    github_put_ref(folder, name, &ref);
    TRY(buffer_status(&ref));
    return action_list_add(moves,
                           (request_action){.topics = TOPIC_GIT, .git = verb, .ref = buffer_view(&ref)});
}

static status add_nodes_move(action_list *moves, git_verb verb) {
    return action_list_add(
        moves,
        (request_action){.topics = TOPIC_GIT, .git = verb, .ref = SLICE("refs/*"), .takes_nodes_ref = true});
}

static git_verb verb_for(slice object_id) {
    return git_is_zero_id(object_id) ? GIT_DELETE : GIT_PUSH;
}

static status add_update(action_list *moves, const json_t *update) {
    return add_move(moves, verb_for(json_member_text(update, "afterOid")), "refs/",
                    json_member_text(update, "name"));
}

// A move has TOPIC_GIT if the call does nothing else, so that git= can allow it.
static status find_moves(slice field, const json_t *input, action_list *moves) {
    const json_t *branch = json_object_get(input, "branch"), *updates = json_object_get(input, "refUpdates");
    if (slice_is(field, "createRef"))
        return add_move(moves, GIT_PUSH, "refs/", json_member_text(input, "name"));
    if (slice_is(field, "updateRef") || slice_is(field, "deleteRef"))
        return add_nodes_move(moves, slice_is(field, "deleteRef") ? GIT_DELETE
                                                                  : verb_for(json_member_text(input, "oid")));
    if (slice_is(field, "mergeBranch"))
        return add_move(moves, GIT_PUSH, "refs/heads/", json_member_text(input, "base"));
    if (slice_is(field, "createCommitOnBranch")) {
        bool has_id = json_object_get(branch, "id") && !json_is_null(json_object_get(branch, "id"));
        TRY(has_id ? add_nodes_move(moves, GIT_PUSH) : STATUS_OK);
        slice name = json_member_text(branch, "branchName");
        return name.length || !has_id ? add_move(moves, GIT_PUSH, "refs/heads/", name) : STATUS_OK;
    }
    if (slice_is(field, "updateRefs")) {
        for (size_t i = 0; i < json_array_size(updates); i++)
            TRY(add_update(moves, json_array_get(updates, i)));
        return json_array_size(updates) ? STATUS_OK
                                        : add_update(moves, updates); // one item stands for a list
    }
    // A pull request's branches can change after any look-up, so they count as any branch.
    if (!action_words_have(
            SLICE("createLinkedBranch,mergePullRequest,enablePullRequestAutoMerge,enqueuePullRequest,"
                  "updatePullRequestBranch,revertPullRequest"),
            ',', field))
        return STATUS_OK;
    TRY(add_move(moves, GIT_PUSH, "refs/heads/", json_member_text(input, "name")));
    moves->items->topics = 0;
    return STATUS_OK;
}

status github_graphql_add(const graphql_call *call, request_action model, action_reading *out) {
    CLEANUP(place_search_free) place_search search = {0};
    CLEANUP(action_list_free) action_list moves = {0};
    if (slice_is(call->operation, "query")) {
        TRY(find_places_of_query(&search, call));
    } else {
        TRY(find_places(&search, SLICE(""), call->arguments));
        TRY(find_moves(call->field, json_object_get(call->arguments, "input"), &moves));
    }
    if (!search.places.count || call->finds_repositories)
        TRY(action_list_add(&search.places, (request_action){.reach = REACH_UNKNOWN}));
    TRY(moves.count ? STATUS_OK : action_list_add(&moves, (request_action){0}));
    for (size_t i = 0; i < search.places.count * moves.count; i++) {
        const request_action *place = &search.places.items[i / moves.count],
                             *move = &moves.items[i % moves.count];
        request_action found = model;
        found.reach = place->reach;
        found.repository = place->repository;
        found.node = place->node;
        found.topics |= move->topics;
        found.git = move->git;
        found.ref = move->ref;
        found.takes_nodes_ref = move->takes_nodes_ref;
        found.is_repeat = i > 0;
        TRY(action_list_add(&out->actions, found));
    }
    return STATUS_OK;
}
