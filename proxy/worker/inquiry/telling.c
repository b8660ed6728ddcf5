#include "proxy/worker/inquiry/telling.h"

#include "proxy/policy/action_match.h"

enum { PATTERNS_MAX = 1024 };

typedef struct {
    const request_action *culprit;
    limit_kind kind;
    buffer allowed, restricted; // patterns, each with a space before it
} pattern_search;

// It takes the patterns of the rules that hold for this repository, and never their `repo=`.
static void note_patterns(const rule *candidate, void *context) {
    pattern_search *self = context;
    const action_limits *limits = &candidate->limits;
    slice repositories = slice_of(limits->values[LIMIT_REPO]);
    if ((self->kind == LIMIT_REF && limits->values[LIMIT_GIT] &&
         !action_limits_have_verb(limits, self->culprit->git)) ||
        (repositories.length && !repository_patterns_cover(repositories, self->culprit->repository)))
        return;
    buffer *patterns = candidate->action == VERDICT_ALLOW ? &self->allowed : &self->restricted;
    for (slice rest = slice_of(limits->values[self->kind]); rest.length;) {
        slice each = slice_cut(&rest, ',');
        if (buffer_length(patterns) < PATTERNS_MAX && !action_words_have(buffer_view(patterns), ' ', each))
            buffer_printf(patterns, " %.*s", SLICE_ARGS(each));
    }
}

static void put_allowed(const access_state *access, buffer *out) {
    const request_action *culprit = access->decision.by_rules.action;
    if (!culprit || access->admitted ||
        !(culprit->ref.length || culprit->kind == ACTION_GRAPHQL || culprit->kind == ACTION_TOOL))
        return;
    pattern_search search = {culprit, .kind = culprit->kind == ACTION_GRAPHQL ? LIMIT_GRAPHQL
                                              : culprit->kind == ACTION_TOOL  ? LIMIT_TOOL
                                                                              : LIMIT_REF};
    judge_query query = access_policy_query(access).query;
    rule_match_visit_candidates(access->snapshot->policy, &query, note_patterns, &search);
    if (buffer_length(&search.allowed))
        buffer_printf(out, "Allowed %s:%s%s%s\n",
                      search.kind == LIMIT_REF    ? "refs"
                      : search.kind == LIMIT_TOOL ? "tools"
                                                  : "operations",
                      buffer_text(&search.allowed), buffer_length(&search.restricted) ? ", except" : "",
                      buffer_text(&search.restricted));
    buffer_free(&search.allowed);
    buffer_free(&search.restricted);
}

static bool is_refused(const request_action *other, const void *context) {
    const access_state *access = context;
    policy_query wanted = access_policy_query(access);
    wanted.query.action = other;
    return exceptions_rule(&access->snapshot->exceptions, access->snapshot->policy, &wanted)
               .by_rules.verdict != VERDICT_ALLOW;
}

status telling_write_refusal(const action_reading *refused, const access_state *access,
                             const http_head *request, const refusal *why, action_reply *out) {
    CLEANUP(buffer_free) buffer text = {0};
    refusal_explain(why, &access->to, &text);
    put_allowed(access, &text);
    TRY(buffer_status(&text));
    slice lines = buffer_view(&text);
    reply_text told = {slice_head(lines, slice_find_byte(lines, '\n')), lines,
                       access->admitted ? NULL : access->decision.by_rules.action,
                       access->snapshot ? is_refused : NULL, access};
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
