#include "proxy/actions/github_graphql.h"

#include "base/names/glob.h"
#include "base/names/repository.h"
#include "proxy/actions/git_commands.h"
#include "proxy/actions/github_nodes.h"
#include "proxy/actions/github_paths.h"
#include "proxy/actions/github_search.h"

// One variable can serve every call, so the values of a whole request count together.
enum { VALUES_MAX = 100000, TEXT_MAX = 4096 };

typedef enum { HOLDS_OTHER, HOLDS_IDS, HOLDS_NAME } argument_kind;

// In GitHub's schema every ID of a mutation's input has such a name. Left out are the ones that are no
// node's, and those that the schema holds to people, teams or types of issue.
static argument_kind kind_of(const char *name) {
    slice key = slice_bytes(name, strnlen(name, TEXT_MAX));
    if (slice_is(key, "repositoryNameWithOwner"))
        return HOLDS_NAME;
    bool is_id = slice_ends_with(key, SLICE("Id")) || slice_ends_with(key, SLICE("Ids")) ||
                 action_words_have(SLICE("id,ids,inReplyTo,allowedActors,reviewers"), ',', key);
    slice spared =
        SLICE("clientMutationId,externalId,assigneeIds,actorId,actorIds,userIds,botIds,teamIds,issueTypeId");
    return is_id && !action_words_have(spared, ',', key) ? HOLDS_IDS : HOLDS_OTHER;
}

// A text that is too long for a name or a search is none.
static slice short_text(const json_t *object, const char *name) {
    slice text = json_member_text(object, name);
    return text.length <= TEXT_MAX ? text : SLICE("");
}

// The repositories of one call, as actions.
typedef struct {
    action_list places;
    size_t *values;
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
static status find_places(place_search *self, argument_kind kind, const json_t *value) {
    if (++*self->values > VALUES_MAX)
        return failure(STATUS_TOO_LARGE, "its calls have more than %d values in their arguments", VALUES_MAX);
    for (size_t i = 0; i < json_array_size(value); i++)
        TRY(find_places(self, kind, json_array_get(value, i)));
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, name, member)
        TRY(find_places(self, kind_of(name), member));
    if (json_is_array(value) || json_is_object(value) || json_is_null(value) || kind == HOLDS_OTHER)
        return STATUS_OK;
    if (kind == HOLDS_NAME)
        return add_named(self, json_view(value));
    slice id = json_view(value);
    return add_place(
        self, (request_action){.reach = REACH_UNKNOWN, .node = github_is_node_id(id) ? id : SLICE("")});
}

static status find_places_of_query(place_search *self, const graphql_call *call) {
    const json_t *given = call->arguments;
    if (slice_is(call->field, "repository")) {
        CLEANUP(buffer_free) buffer name = {0};
        buffer_put(&name, short_text(given, "owner"));
        buffer_put_byte(&name, '/');
        buffer_put(&name, short_text(given, "name"));
        return add_named(self, buffer_view(&name));
    }
    if (slice_is(call->field, "search")) {
        request_action place = {0};
        bool finds_posts =
            glob_list_has(SLICE("ISSUE*,DISCUSSION"), short_text(given, "type"), MATCH_TO_GRANT);
        github_name_searched(finds_posts ? short_text(given, "query") : SLICE(""), &place);
        return add_place(self, place);
    }
    if (slice_is(call->field, "node") || slice_is(call->field, "nodes"))
        return find_places(self, HOLDS_OTHER, given);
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

// The one move of a call that does more than that.
static status add_side_move(action_list *moves, slice branch) {
    TRY(add_move(moves, GIT_PUSH, "refs/heads/", branch));
    moves->items->topics = 0;
    return STATUS_OK;
}

static status add_nodes_move(action_list *moves, git_verb verb) {
    return action_list_add(
        moves,
        (request_action){.topics = TOPIC_GIT, .git = verb, .ref = SLICE("refs/*"), .takes_nodes_ref = true});
}

static status add_update(action_list *moves, const json_t *update) {
    for (git_verb each = GIT_PUSH; each <= GIT_DELETE; each++)
        if (git_id_may_mean(short_text(update, "afterOid"), each))
            TRY(add_move(moves, each, "refs/", short_text(update, "name")));
    return STATUS_OK;
}

// A move has TOPIC_GIT if the call does nothing else, so that git= can allow it.
static status find_moves(slice field, const json_t *input, action_list *moves) {
    const json_t *branch = json_object_get(input, "branch"), *updates = json_object_get(input, "refUpdates");
    if (slice_is(field, "createRef"))
        return add_move(moves, GIT_PUSH, "refs/", short_text(input, "name"));
    if (slice_is(field, "deleteRef"))
        return add_nodes_move(moves, GIT_DELETE);
    if (slice_is(field, "updateRef")) {
        for (git_verb each = GIT_PUSH; each <= GIT_DELETE; each++)
            TRY(git_id_may_mean(short_text(input, "oid"), each) ? add_nodes_move(moves, each) : STATUS_OK);
        return STATUS_OK;
    }
    if (slice_is(field, "mergeBranch"))
        return add_move(moves, GIT_PUSH, "refs/heads/", short_text(input, "base"));
    if (slice_is(field, "createCommitOnBranch")) {
        bool has_id = json_object_get(branch, "id") && !json_is_null(json_object_get(branch, "id"));
        TRY(has_id ? add_nodes_move(moves, GIT_PUSH) : STATUS_OK);
        slice name = short_text(branch, "branchName");
        return name.length || !has_id ? add_move(moves, GIT_PUSH, "refs/heads/", name) : STATUS_OK;
    }
    if (slice_is(field, "updateRefs")) {
        for (size_t i = 0; i < json_array_size(updates); i++)
            TRY(add_update(moves, json_array_get(updates, i)));
        return json_array_size(updates) ? STATUS_OK
                                        : add_update(moves, updates); // one item stands for a list
    }
    // With auto-merge on, a new base is the branch that will move.
    if (slice_is(field, "updatePullRequest") && json_is_string(json_object_get(input, "baseRefName")))
        return add_side_move(moves, short_text(input, "baseRefName"));
    // A pull request's branches can change after any look-up, so they count as any branch.
    if (!action_words_have(
            SLICE("createLinkedBranch,mergePullRequest,enablePullRequestAutoMerge,enqueuePullRequest,"
                  "updatePullRequestBranch,revertPullRequest"),
            ',', field))
        return STATUS_OK;
    return add_side_move(moves,
                         slice_is(field, "createLinkedBranch") ? short_text(input, "name") : SLICE(""));
}

status github_graphql_add(const graphql_call *call, request_action model, action_reading *out) {
    CLEANUP(place_search_free) place_search search = {.values = &out->github_values};
    CLEANUP(action_list_free) action_list moves = {0};
    if (slice_is(call->operation, "query")) {
        TRY(find_places_of_query(&search, call));
    } else {
        TRY(find_places(&search, HOLDS_OTHER, call->arguments));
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
