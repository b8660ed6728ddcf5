#include "proxy/policy/action_needs.h"

typedef struct {
    const judge_query *query;
    action_needs *found;
    bool is_allowed_unread, could_differ;
} needs_search;

static void note_rule(const rule *candidate, void *context) {
    needs_search *self = context;
    action_needs *found = self->found;
    action_topics topics = action_limits_topics(&candidate->limits);
    if (topics == TOPIC_HOSTED)
        return;
    bool allows = candidate->action == VERDICT_ALLOW;
    self->is_allowed_unread |= allows && !topics;
    self->could_differ |= candidate->rate ||
                          (topics && (!allows || candidate->upload || candidate->mask || candidate->private));
    found->topics |= topics | (candidate->rate ? TOPIC_RATE : 0);
    slice path = slice_of(candidate->scope.path);
    if (topics && path.length && scope_path_matches(path, self->query->path, MATCH_TO_RESTRICT)) {
        found->near_named_path |= topics;
        found->at_named_path |=
            candidate->action != VERDICT_DENY && scope_path_matches(path, self->query->path, MATCH_TO_GRANT)
                ? topics
                : 0;
    }
    for (slice rest = slice_of(candidate->limits.values[LIMIT_JSON]); rest.length;) {
        slice condition = slice_cut(&rest, ' ');
        if (!action_words_have(buffer_view(&found->conditions), ' ', condition))
            buffer_printf(&found->conditions, "%.*s ", SLICE_ARGS(condition));
    }
}

// Where a plain rule allows the request and no other could change that, it is left unread.
static void add_needs(const policy *rules, const judge_query *query, action_needs *out) {
    action_topics before = out->topics;
    needs_search search = {query, out, false, false};
    rule_match_visit_candidates(rules, query, note_rule, &search);
    if (search.is_allowed_unread && !search.could_differ)
        out->topics = before;
}

status action_needs_find(const policy *rules, const policy_query *asked, action_needs *out) {
    judge_query query = asked->query;
    add_needs(rules, &query, out);
    query.method = asked->override;
    if (query.method.length)
        add_needs(rules, &query, out);
    return buffer_status(&out->conditions);
}

void action_needs_free(action_needs *self) {
    buffer_free(&self->conditions);
    *self = (action_needs){0};
}
