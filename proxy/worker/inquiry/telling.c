#include "proxy/worker/inquiry/telling.h"

#include "proxy/policy/action_match.h"

enum { ALLOWED_MAX = 1024 };

typedef struct {
    const access_state *access;
    const request_action *culprit;
    limit_kind kind;
    buffer patterns;
} allowed_search;

// It takes the patterns of the rules that hold for this repository, and never their `repo=`.
static void note_allowed(const rule *candidate, void *context) {
    allowed_search *self = context;
    const action_limits *limits = &candidate->limits;
    const request_action *culprit = self->culprit;
    slice repositories = slice_of(limits->values[LIMIT_REPO]);
    if (candidate->action != VERDICT_ALLOW ||
        (self->kind == LIMIT_REF && limits->values[LIMIT_GIT] &&
         !action_limits_have_verb(limits, culprit->git)) ||
        (repositories.length && !repository_patterns_cover(repositories, culprit->repository)))
        return;
    for (slice rest = slice_of(limits->values[self->kind]); rest.length;) {
        slice each = slice_cut(&rest, ',');
        if (buffer_length(&self->patterns) < ALLOWED_MAX &&
            !action_words_have(buffer_view(&self->patterns), ' ', each))
            buffer_printf(&self->patterns, "%.*s ", SLICE_ARGS(each));
    }
}

static void put_allowed(const access_state *access, buffer *out) {
    const request_action *culprit = access->decision.by_rules.action;
    if (!culprit || access->admitted ||
        !(culprit->ref.length || culprit->kind == ACTION_GRAPHQL || culprit->kind == ACTION_TOOL))
        return;
    allowed_search search = {access, culprit,
                             .kind = culprit->kind == ACTION_GRAPHQL ? LIMIT_GRAPHQL
                                     : culprit->kind == ACTION_TOOL  ? LIMIT_TOOL
                                                                     : LIMIT_REF};
    judge_query query = access_policy_query(access).query;
    judge_visit_candidates(access->snapshot->policy, &query, note_allowed, &search);
    if (buffer_length(&search.patterns))
        buffer_printf(out, "Allowed %s, unless another rule restricts them: %.*s\n",
                      search.kind == LIMIT_REF    ? "refs"
                      : search.kind == LIMIT_TOOL ? "tools"
                                                  : "here",
                      SLICE_ARGS(slice_trim(buffer_view(&search.patterns))));
    buffer_free(&search.patterns);
}

status telling_write_refusal(const action_reading *refused, const access_state *access,
                             const http_head *request, const refusal *why, action_reply *out) {
    CLEANUP(buffer_free) buffer text = {0};
    refusal_explain(why, &access->to, &text);
    put_allowed(access, &text);
    TRY(buffer_status(&text));
    slice lines = buffer_view(&text);
    reply_text told = {slice_head(lines, slice_find_byte(lines, '\n')), lines,
                       access->admitted ? NULL : access->decision.by_rules.action};
    return action_reply_write(refused, request, told, out);
}

// Each condition is taken to hold where that allows the call, and to fail where that would deny it.
bool telling_denies_tool(const access_state *access, slice method, slice name) {
    const snapshot *latest = access_latest(access);
    if (!latest)
        return true;
    policy_query wanted = access_query_under(access, latest);
    wanted.query.method = method;
    CLEANUP(action_needs_free) action_needs needs = {0};
    if (action_needs_find(latest->policy, &wanted, &needs))
        return false;
    request_action call = {ACTION_TOOL, TOPIC_MCP, .name = name};
    slice conditions = buffer_view(&needs.conditions);
    wanted.query.actions = &(action_list){&call, 1, needs.topics, .holds = conditions, .fails = conditions};
    return policy_query_judge(latest->policy, &wanted).verdict == VERDICT_DENY;
}
