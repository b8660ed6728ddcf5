#include "proxy/worker/inquiry/inquiry.h"

#include "proxy/filter/guard/guard_scanner.h"

static bool has_repository_pin(const snapshot *latest, const authority *to) {
    const secret_list *all = credentials_secrets(latest->credentials);
    for (size_t i = 0; latest->pins_repositories && i < all->count; i++)
        if (secret_pinned_repositories(&all->items[i], to))
            return true;
    return false;
}

status inquiry_find_needs(const access_state *access, action_needs *out) {
    const snapshot *latest = access_latest(access);
    if (policy_reads_actions(latest->policy)) {
        policy_query wanted = access_query_under(access, latest);
        TRY(action_needs_find(latest->policy, &wanted, out));
    }
    out->topics |= has_repository_pin(latest, &access->to) ? TOPIC_REPOSITORY : 0;
    return STATUS_OK;
}

void inquiry_renew(inquiry *self, access_state *access, action_needs *latest) {
    if (self->needs.topics == latest->topics && self->needs.at_named_path == latest->at_named_path &&
        self->needs.near_named_path == latest->near_named_path &&
        slice_equal(buffer_view(&self->needs.conditions), buffer_view(&latest->conditions)))
        return;
    inquiry_free(self);
    self->needs = *latest;
    *latest = (action_needs){0};
    access->actions = NULL;
    access->decision.by_rules.action = NULL;
    access->digest = access->repositories = SLICE("");
}

bool inquiry_has_read(const inquiry *self) {
    return buffer_length(&self->reading.digest) > 0;
}

action_source inquiry_describe(const inquiry *self, const access_state *access, const http_head *request) {
    return (action_source){&access->to,
                           access->method,
                           access->override,
                           access->path,
                           request,
                           &self->needs,
                           .has_body = request->has_body && request->length != 0};
}

static status note_repositories(inquiry *self, access_state *access) {
    buffer_clear(&self->repositories);
    action_list_put_repositories(&self->reading.actions, &self->repositories);
    access->repositories = buffer_view(&self->repositories);
    return buffer_status(&self->repositories);
}

// Under `mask` the guard blanks part of a body, which could change what the rest means. A message has
// passed the guard already.
status inquiry_read(inquiry *self, access_state *access, action_source source) {
    CLEANUP(buffer_free) buffer swept = {0};
    guard_scanner scanner = {.guard = access_latest(access)->guard, .masks = true};
    if (scanner.guard->is_on && source.body.length && !source.is_message) {
        buffer_put(&swept, source.body);
        TRY(buffer_status(&swept));
        TRY(guard_scanner_sweep_body(&scanner, buffer_edit(&swept), buffer_length(&swept)));
        self->guard_would_edit = !slice_equal(source.body, buffer_view(&swept));
        source.body = buffer_view(&swept);
    }
    TRY(actions_read(&source, &self->reading));
    access->actions = &self->reading.actions;
    access->digest = buffer_view(&self->reading.digest);
    return note_repositories(self, access);
}

static status apply_node(action_list *all, request_action *one, github_node found) {
    one->node = SLICE("");
    one->is_looked_up = true;
    one->number = found.number;
    one->reach = found.repository.length ? REACH_ONE : REACH_UNKNOWN;
    if (one->takes_nodes_ref && found.ref.length)
        TRY(arena_copy(&all->memory, found.ref, &one->ref));
    return arena_copy(&all->memory, found.repository, &one->repository);
}

// Gives each action what is known of its node, and lists the ids of which nothing is. `fresh` may be NULL.
static status apply_nodes(inquiry *self, access_state *access, const json_t *fresh, json_t *unknown) {
    action_list *all = &self->reading.actions;
    for (request_action *each = all->items; each < all->items + all->count; each++) {
        const json_t *given = each->node.length ? json_member_get(fresh, each->node) : NULL;
        github_node found = github_node_of(given);
        if (given || (each->node.length && node_lookup_recall(access, each->node, &found)))
            TRY(apply_node(all, each, found));
        else if (each->node.length && !json_member_set(unknown, each->node, json_null()))
            return failure_memory();
    }
    return note_repositories(self, access);
}

static bool has_nodes(const action_list *all) {
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].node.length)
            return true;
    return false;
}

// An action with an unknown node is restricted by every rule that could hold it, and granted by none that
// names a repository. So if it is allowed as it is, it would be allowed whatever the node.
static decision judge_as_it_is(const access_state *access) {
    const snapshot *latest = access_latest(access);
    policy_query wanted = access_query_under(access, latest);
    return exceptions_rule(&latest->exceptions, latest->policy, &wanted);
}

static bool depends_on_nodes(const action_list *all) {
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].takes_nodes_ref)
            return true;
    return all->is_by_repository;
}

static bool is_worth_looking_up(const inquiry *self, const access_state *access, const http_head *request,
                                const rule_decision *given) {
    const rule *by = given->rule;
    if (given->verdict == VERDICT_ALLOW)
        return has_repository_pin(access_latest(access), &access->to);
    if (!depends_on_nodes(&self->reading.actions))
        return false;
    bool rules_name_places = self->needs.topics & (TOPIC_REPOSITORY | TOPIC_GIT);
    if (given->verdict == VERDICT_DENY)
        return rules_name_places && (!by || by->limits.values[LIMIT_REPO] || by->limits.values[LIMIT_REF] ||
                                     by->limits.values[LIMIT_GIT]);
    // A question names the repository, and its answer holds for that one alone.
    return rules_name_places || http_head_find(request, "authorization");
}

static status start_lookup(inquiry *self, access_state *access, const http_head *request, json_t *unknown,
                           refusal *why) {
    decision given = judge_as_it_is(access);
    bool is_answered = given.answer == ANSWER_ALLOW;
    if (!is_worth_looking_up(self, access, request, &given.by_rules) ||
        !node_lookup_is_allowed(access, is_answered))
        return STATUS_OK;
    if (json_object_size(unknown) > GITHUB_NODES_MAX)
        return refusal_set(why, REASON_LOOKUP_FAILED, "it has more than %d node ids; send it in parts",
                           GITHUB_NODES_MAX);
    OWNED(json_decref) json_t *ids = json_array();
    const char *id = NULL;
    json_t *nothing = NULL;
    json_object_foreach (unknown, id, nothing)
        if (json_array_append_new(ids, json_string(id)))
            return failure_memory();
    TRY(node_lookup_start(access, request, is_answered, ids, &self->lookup));
    return STATUS_WAITING;
}

status inquiry_resolve(inquiry *self, access_state *access, const http_head *request, refusal *why) {
    if (self->has_looked_up || !has_nodes(&self->reading.actions))
        return STATUS_OK;
    const json_t *fresh = NULL;
    refusal failed;
    status result = self->lookup ? node_lookup_finish(self->lookup, &fresh, &failed) : STATUS_OK;
    if (result == STATUS_WAITING)
        return result;
    OWNED(json_decref) json_t *unknown = json_object();
    TRY(apply_nodes(self, access, fresh, unknown));
    if (!self->lookup)
        return json_object_size(unknown) ? start_lookup(self, access, request, unknown, why) : STATUS_OK;
    node_lookup_free(TAKE(self->lookup));
    self->has_looked_up = true;
    // Where only a pin wanted it, the pin refuses, if its secret is in the request.
    if (!result || judge_as_it_is(access).by_rules.verdict == VERDICT_ALLOW)
        return STATUS_OK;
    *why = failed;
    return result;
}

void inquiry_free(inquiry *self) {
    node_lookup_free(self->lookup);
    action_needs_free(&self->needs);
    action_reading_free(&self->reading);
    buffer_free(&self->repositories);
    *self = (inquiry){0};
}
