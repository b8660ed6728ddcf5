#include "proxy/policy/rule_match.h"

#include "base/names/repository.h"
#include "proxy/policy/action_match.h"
#include "proxy/policy/contents.h"

match_purpose rule_purpose(const rule *self) {
    return self->action == VERDICT_ALLOW ? MATCH_TO_GRANT : MATCH_TO_RESTRICT;
}

bool rule_has_port(const rule *self, uint16_t port) {
    return (self->action == VERDICT_DENY && !self->target.port) || target_has_port(&self->target, port);
}

bool rule_is_scoped(const rule *self) {
    return !scope_is_everything(&self->scope) || action_limits_topics(&self->limits) || self->rate ||
           self->no_body || self->go_proxy;
}

const char *rule_get_unread_option(const rule *self) {
    return self->raw        ? "raw"
           : self->ssh      ? "ssh"
           : self->postgres ? "postgres"
           : self->tunnel   ? "tunnel"
                            : NULL;
}

void rule_drop_unread_options(rule *self) {
    self->raw = self->ssh = self->postgres = self->tunnel = false;
}

// Whether there is a list, and each of its items, up to any colon, is among `known`.
static bool has_only(const char *list, const char *known) {
    for (slice rest = slice_of(list); rest.length;) {
        slice item = slice_cut(&rest, ',');
        if (!slice_list_has(slice_of(known), slice_cut(&item, ':')))
            return false;
    }
    return list != NULL;
}

// npm's audit, and Hugging Face's look-up of files.
static bool is_post_that_reads(slice path) {
    return slice_find(path, SLICE("/-/npm/v1/security/")) != SLICE_NOWHERE ||
           slice_find(path, SLICE("/paths-info/")) != SLICE_NOWHERE;
}

bool rule_only_reads(const rule *self) {
    char *const *values = self->limits.values;
    if (has_only(self->scope.methods, "GET,HEAD") || is_post_that_reads(slice_of(self->scope.path)))
        return true;
    return (values[LIMIT_GIT] || values[LIMIT_GRAPHQL]) && !values[LIMIT_TOOL] &&
           (!values[LIMIT_GIT] || has_only(values[LIMIT_GIT], "fetch")) &&
           (!values[LIMIT_GRAPHQL] || has_only(values[LIMIT_GRAPHQL], "query"));
}

bool query_reads_with_body(const judge_query *query) {
    return query->has_body && slice_list_has(SLICE("GET,HEAD"), query->method);
}

bool rule_has_expired(const rule *self, milliseconds now) {
    return self->until && now >= self->until;
}

bool rule_is_about(const rule *self, const authority *to) {
    return rule_has_port(self, to->port) && target_has_host(&self->target, &to->host, rule_purpose(self));
}

bool rule_restricts_refs(const rule *self) {
    return self->action != VERDICT_ALLOW &&
           (self->limits.values[LIMIT_REF] || action_limits_have_verb(&self->limits, GIT_PUSH) ||
            action_limits_have_verb(&self->limits, GIT_DELETE));
}

// Whether the rule's methods and path would hold a push to the repository of an API's call.
static bool scope_has_push(const rule *self, const request_action *call) {
    if (!rule_restricts_refs(self) || call->kind == ACTION_GIT || call->reach == REACH_NONE ||
        !(call->git || (call->kind == ACTION_UNREADABLE && (call->topics & TOPIC_GIT))))
        return false;
    static const char *const endings[] = {".git/git-receive-pack", "/git-receive-pack"};
    bool has = call->reach != REACH_ONE;
    for (size_t i = 0; i < COUNT(endings) && !has; i++) {
        char path[256];
        text_format(path, sizeof path, "/%.*s%s", SLICE_ARGS(call->repository), endings[i]);
        has = scope_has(&self->scope, SLICE("POST"), slice_of(path), MATCH_TO_RESTRICT);
    }
    return has;
}

bool rule_has_action(const rule *self, const judge_query *query, bool is_of_host, match_purpose purpose) {
    const request_action *one = query->action;
    bool grants = purpose == MATCH_TO_GRANT;
    if (self->no_body && query_reads_with_body(query))
        return false;
    if (one && one->kind == ACTION_LOOKUP && grants && self->limits.values[LIMIT_REPO])
        return true;
    if (!(is_of_host && scope_has(&self->scope, query->method, query->path, rule_purpose(self))) &&
        !(one && scope_has_push(self, one)))
        return false;
    if (!action_limits_topics(&self->limits))
        return true;
    if (!one)
        return query->actions && !grants && !self->limits.values[LIMIT_HOSTED];
    return (!grants || one->endpoint == ENDPOINT_BY_NAME || self->scope.path) &&
           action_limits_hold(&self->limits, one, query->actions, purpose);
}

bool rule_binds(const rule *self, const judge_query *query) {
    return rule_has_action(self, query, true, rule_purpose(self)) ||
           (action_limits_topics(&self->limits) && rule_has_action(self, query, true, MATCH_TO_RESTRICT));
}

bool host_is_github_api(const host *name) {
    slice text = host_view(name);
    return slice_skip(&text, SLICE("api.")) &&
           (slice_is(text, "github.com") || slice_ends_with(text, SLICE(".ghe.com")));
}

typedef struct {
    const judge_query *query;
    const authority *to; // the query's own, or the website of GitHub's API
    void (*visit)(const rule *, bool is_of_host, void *);
    void *context;
} rule_search;

static void offer_rule(const rule *candidate, void *context) {
    const rule_search *self = context;
    bool is_of_host = self->to == self->query->to;
    if (!rule_has_expired(candidate, self->query->now) && rule_is_about(candidate, self->to) &&
        (is_of_host || rule_restricts_refs(candidate)))
        self->visit(candidate, is_of_host, self->context);
}

rule_filter query_make_filter(const judge_query *query) {
    rule_filter filter = {.port = query->to->port,
                          .now = query->now,
                          .has_path = query->method.length || query->action || query->actions,
                          .path = query->path};
    for (size_t i = 0; i < query_count_actions(query); i++) {
        const request_action *one = query_narrow_to_action(query, i).action;
        if (!one)
            break;
        // Any rule with `repo=` allows a look-up, whatever its path, and covers the neutral repository.
        filter.wants_all |= one->kind == ACTION_LOOKUP || slice_equal(one->repository, REPOSITORY_NEUTRAL) ||
                            (filter.repository.length && one->repository.length &&
                             !slice_equal(one->repository, filter.repository));
        filter.repository = one->repository.length ? one->repository : filter.repository;
    }
    return filter;
}

void rule_match_visit(const policy *rules, const judge_query *query,
                      void (*visit)(const rule *, bool, void *), void *context) {
    rule_search search = {query, query->to, visit, context};
    rule_filter filter = query_make_filter(query);
    rule_index_visit_host(&rules->index, &query->to->host, &filter, offer_rule, &search);
    if (query->supposed)
        offer_rule(query->supposed, &search);
    if (!rules->reads_actions || !host_is_github_api(&query->to->host))
        return;
    authority website = {.port = query->to->port};
    search.to = &website;
    filter.has_path = false;
    if (host_parse(slice_after(host_view(&query->to->host), strlen("api.")), &website.host) == STATUS_OK)
        rule_index_visit_host(&rules->index, &website.host, &filter, offer_rule, &search);
}

size_t query_count_actions(const judge_query *query) {
    return query->action || !query->actions ? 1 : size_max(query->actions->count, 1);
}

judge_query query_narrow_to_action(const judge_query *query, size_t index) {
    judge_query one = *query;
    if (!query->action && query->actions && query->actions->count)
        one.action = &query->actions->items[index];
    return one;
}

bool rule_has_any_action(const rule *self, const judge_query *query) {
    for (size_t i = 0; i < query_count_actions(query); i++) {
        judge_query one = query_narrow_to_action(query, i);
        if (rule_has_action(self, &one, true, rule_purpose(self)))
            return true;
    }
    return false;
}

// A rule about calls counts each of a batch, and any other rule counts the request.
static uint32_t count_calls(const rule *self, const judge_query *query) {
    action_topics topics = action_limits_topics(&self->limits);
    uint32_t count = 0;
    bool has_counted_call = false;
    for (size_t i = 0; i < query_count_actions(query) && (!count || (topics & (TOPIC_GRAPHQL | TOPIC_MCP)));
         i++) {
        judge_query one = query_narrow_to_action(query, i);
        action_kind kind = one.action ? one.action->kind : ACTION_PLAIN;
        has_counted_call &= one.action && one.action->is_repeat;
        if (has_counted_call || kind == ACTION_LOOKUP || (kind == ACTION_HANDSHAKE && topics) ||
            !rule_binds(self, &one))
            continue;
        count++;
        has_counted_call = true;
    }
    return count;
}

typedef struct {
    const judge_query *query;
    void (*count)(const rule *, uint32_t, void *);
    void (*visit)(const rule *, void *);
    void *context;
} callers_visit;

static void offer_rate(const rule *candidate, bool is_of_host, void *context) {
    const callers_visit *self = context;
    uint32_t calls = is_of_host && candidate->rate ? count_calls(candidate, self->query) : 0;
    if (calls)
        self->count(candidate, calls, self->context);
}

void rule_match_visit_rates(const policy *rules, const judge_query *query,
                            void (*visit)(const rule *limit, uint32_t calls, void *context), void *context) {
    rule_match_visit(rules, query, offer_rate, &(callers_visit){query, .count = visit, .context = context});
}

static void offer_candidate(const rule *candidate, bool is_of_host, void *context) {
    const callers_visit *self = context;
    (void)is_of_host;
    if (rule_restricts_refs(candidate) ||
        scope_has(&candidate->scope, self->query->method, self->query->path, rule_purpose(candidate)))
        self->visit(candidate, self->context);
}

void rule_match_visit_candidates(const policy *rules, const judge_query *query,
                                 void (*visit)(const rule *, void *), void *context) {
    rule_match_visit(rules, query, offer_candidate,
                     &(callers_visit){query, .visit = visit, .context = context});
}
