#include "proxy/policy/judge.h"

#include "proxy/policy/action_match.h"
#include "proxy/policy/address_class.h"
#include "proxy/policy/contents.h"

static match_purpose purpose_of(const rule *self) {
    return self->action == VERDICT_ALLOW ? MATCH_TO_GRANT : MATCH_TO_RESTRICT;
}

static bool has_port(const rule *self, uint16_t port) {
    return (self->action == VERDICT_DENY && !self->target.port) || target_has_port(&self->target, port);
}

bool rule_is_scoped(const rule *self) {
    return !scope_is_everything(&self->scope) || action_limits_topics(&self->limits) || self->rate;
}

bool rule_has_expired(const rule *self, milliseconds now) {
    return self->until && now >= self->until;
}

bool rule_is_about(const rule *self, const authority *to) {
    return has_port(self, to->port) && target_has_host(&self->target, &to->host, purpose_of(self));
}

// An exact host beats a wildcard or a range, a narrow one of those beats a wide one, and a pattern comes
// last. Among equals, a rule with a port beats one without. 0 for no rule.
static size_t specificity(const rule *self) {
    if (!self)
        return 0;
    const target *about = &self->target;
    size_t narrowness = about->kind == TARGET_PATTERN      ? 0
                        : about->kind == TARGET_RANGE      ? 1 + about->bits
                        : about->kind == TARGET_SUBDOMAINS ? 1 + about->name.length
                                                           : 2 + HOST_MAX;
    return 1 + 2 * narrowness + (about->port != 0);
}

// Equals are visited from the last written to the first, so the first written is the one that stays.
static void keep_most_specific(const rule **kept, const rule *candidate) {
    if (specificity(candidate) >= specificity(*kept))
        *kept = candidate;
}

static bool names_localhost(const rule *self) {
    return self->target.kind == TARGET_NAME
               ? slice_is(self->target.name, "localhost") ||
                     slice_ends_with(self->target.name, SLICE(".localhost"))
               : self->target.kind == TARGET_SUBDOMAINS && slice_is(self->target.name, "localhost");
}

// The most specific matching rule of one action, and the options of all that are as specific.
typedef struct {
    const rule *rule;
    bool tunnel, raw, private, mask, quiet;
    bool local_port; // as in `allow localhost:PORT`
} best_match;

static void offer_match(best_match *best, const rule *candidate) {
    if (specificity(candidate) < specificity(best->rule))
        return;
    if (specificity(candidate) > specificity(best->rule))
        *best = (best_match){0};
    best->rule = candidate;
    best->tunnel |= candidate->tunnel;
    best->raw |= candidate->raw;
    best->private |= candidate->private || names_localhost(candidate);
    best->quiet |= candidate->quiet;
    best->mask |= candidate->mask;
    best->local_port |= names_localhost(candidate) && candidate->target.port;
}

// What the rules about one host and port say. The arrays are indexed by action.
typedef struct {
    const judge_query *query;
    best_match matched[VERDICT_ALLOW + 1];
    const rule *scoped[VERDICT_ALLOW + 1]; // whether or not they match
    const rule *inspecting, *upload_rule, *asking_later;
    const rule *private_here; // says `private`, and differs from the request only in its actions
    bool asks_about_request, has_rate;
} findings;

// Such a rule also holds for an API's call that does what a push does.
static bool restricts_refs(const rule *self) {
    return self->action != VERDICT_ALLOW &&
           (self->limits.values[LIMIT_REF] || action_limits_have_verb(&self->limits, GIT_PUSH) ||
            action_limits_have_verb(&self->limits, GIT_DELETE));
}

// Whether the rule's methods and path would hold a push to the repository of an API's call.
static bool scope_has_push(const rule *self, const request_action *call) {
    if (!restricts_refs(self) || call->kind == ACTION_GIT || call->reach == REACH_NONE ||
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

// `query->action` is set if the request has any. `purpose` says which way a doubt about that goes.
static bool has_action(const rule *self, const judge_query *query, bool is_of_host, match_purpose purpose) {
    const request_action *one = query->action;
    bool grants = purpose == MATCH_TO_GRANT;
    if (one && one->kind == ACTION_LOOKUP && grants && self->limits.values[LIMIT_REPO])
        return true;
    if (!(is_of_host && scope_has(&self->scope, query->method, query->path, purpose_of(self))) &&
        !(one && scope_has_push(self, one)))
        return false;
    if (!action_limits_topics(&self->limits))
        return true;
    if (!one)
        return query->actions && !grants;
    return (!grants || one->endpoint == ENDPOINT_BY_NAME || self->scope.path) &&
           action_limits_hold(&self->limits, one, query->actions, purpose);
}

// The `upload=` and `rate=` of a rule also bind an action that only may be the rule's.
static bool is_bound(const rule *self, const judge_query *query) {
    return has_action(self, query, true, purpose_of(self)) ||
           (action_limits_topics(&self->limits) && has_action(self, query, true, MATCH_TO_RESTRICT));
}

bool judge_is_github_api(const host *name) {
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
        (is_of_host || restricts_refs(candidate)))
        self->visit(candidate, is_of_host, self->context);
}

static void visit_rules(const policy *rules, const judge_query *query,
                        void (*visit)(const rule *, bool, void *), void *context) {
    rule_search search = {query, query->to, visit, context};
    rule_index_visit_host(&rules->index, &query->to->host, offer_rule, &search);
    if (query->supposed)
        offer_rule(query->supposed, &search);
    if (!rules->reads_actions || !judge_is_github_api(&query->to->host))
        return;
    authority website = {.port = query->to->port};
    search.to = &website;
    if (host_parse(slice_after(host_view(&query->to->host), strlen("api.")), &website.host) == STATUS_OK)
        rule_index_visit_host(&rules->index, &website.host, offer_rule, &search);
}

// No `ask` rule matches a handshake. But its question could never come if the default refused the handshake.
static bool asks_about_what_follows(const rule *self, const judge_query *query) {
    return self->action == VERDICT_ASK && query->action && query->action->kind == ACTION_HANDSHAKE &&
           has_action(self, query, true, MATCH_TO_GRANT);
}

static void consider(const rule *candidate, bool is_of_host, void *context) {
    findings *found = context;
    const judge_query *query = found->query;
    if (candidate->inspect && is_of_host)
        keep_most_specific(&found->inspecting, candidate);
    if ((candidate->upload || candidate->rate) && is_of_host &&
        (!rule_is_scoped(candidate) || (query->method.length && is_bound(candidate, query)))) {
        found->has_rate |= candidate->rate > 0;
        if (candidate->upload && (!found->upload_rule || candidate->upload <= found->upload_rule->upload))
            found->upload_rule = candidate;
    }
    if (rule_is_scoped(candidate)) {
        // A rule about another host has this one inspected, and opens no connection to it.
        keep_most_specific(&found->scoped[is_of_host ? candidate->action : VERDICT_DENY], candidate);
        if (is_of_host && asks_about_what_follows(candidate, query))
            keep_most_specific(&found->asking_later, candidate);
        if (candidate->private && query->action && action_limits_topics(&candidate->limits) && is_of_host &&
            scope_has(&candidate->scope, query->method, query->path, MATCH_TO_GRANT))
            keep_most_specific(&found->private_here, candidate);
        if (!query->method.length || !has_action(candidate, query, is_of_host, purpose_of(candidate)))
            return;
        found->asks_about_request |= candidate->action == VERDICT_ASK;
    }
    offer_match(&found->matched[candidate->action], candidate);
}

static rule_decision decide(const policy *rules, const findings *found) {
    for (verdict each = VERDICT_DENY; each <= VERDICT_ALLOW; each++)
        if (found->matched[each].rule)
            return (rule_decision){
                .verdict = each, .rule = found->matched[each].rule, .quiet = found->matched[each].quiet};
    verdict otherwise = rules->settings.otherwise;
    if (found->asking_later && otherwise == VERDICT_DENY)
        return (rule_decision){.verdict = VERDICT_ASK, .rule = found->asking_later};
    // A scoped rule may treat some request on this connection better than the default does.
    // So the connection is allowed, and each request is judged.
    const rule *hope = found->scoped[VERDICT_ALLOW];
    if (!hope && otherwise == VERDICT_DENY)
        hope = found->scoped[VERDICT_ASK];
    if (hope && otherwise != VERDICT_ALLOW && !found->query->method.length)
        return (rule_decision){.verdict = VERDICT_ALLOW, .rule = hope, .quiet = hope->quiet};
    return (rule_decision){.verdict = otherwise};
}

static inspection_cause find_inspection(const policy *rules, const findings *found, const best_match *passing,
                                        const rule **by) {
    if (found->query->pinned)
        return INSPECTION_PINNED;
    for (verdict each = VERDICT_DENY; each <= VERDICT_ALLOW; each++) {
        *by = found->scoped[each];
        if (*by)
            return INSPECTION_SCOPED;
    }
    bool exempt = passing->tunnel || passing->raw || passing->local_port;
    if (found->inspecting && !(exempt && specificity(passing->rule) > specificity(found->inspecting))) {
        *by = found->inspecting;
        return INSPECTION_OPTION;
    }
    if (exempt)
        return INSPECTION_NONE;
    return rules->settings.inspect_all   ? INSPECTION_ALL
           : rules->settings.guard_count ? INSPECTION_GUARD
                                         : INSPECTION_NONE;
}

static rule_decision judge_action(const policy *rules, const judge_query *query) {
    findings found = {.query = query};
    visit_rules(rules, query, consider, &found);
    rule_decision result = decide(rules, &found);
    result.action = query->action;
    if (result.verdict == VERDICT_ASK && (rules->settings.forbidden & FORBID_APPROVALS))
        result.verdict = VERDICT_DENY;
    if (result.verdict == VERDICT_DENY)
        return result;
    // Options such as `raw` and `inspect` come from the matching allow rule, or only if there is none from
    // the ask rule.
    const best_match *passing =
        &found.matched[found.matched[VERDICT_ALLOW].rule ? VERDICT_ALLOW : VERDICT_ASK];
    result.inspection = find_inspection(rules, &found, passing, &result.inspection_rule);
    result.inspect = result.inspection != INSPECTION_NONE;
    result.raw = !result.inspect && (passing->raw || passing->local_port);
    result.sniff = result.raw && !passing->raw;
    // Where a server is does not depend on what it is asked, so an answer about another action reaches it
    // too.
    result.private = passing->private ||
                     (found.private_here && specificity(found.private_here) >= specificity(passing->rule));
    result.mask = passing->mask;
    result.upload_rule = found.upload_rule;
    result.asks_about_request = found.asks_about_request;
    result.has_rate = found.has_rate;
    return result;
}

rule_decision rule_decision_combine(rule_decision first, rule_decision second) {
    rule_decision both = second.verdict < first.verdict ? second : first;
    both.private = first.private && second.private;
    both.mask = first.mask && second.mask;
    both.quiet = first.quiet && second.quiet;
    both.asks_about_request = first.asks_about_request || second.asks_about_request;
    both.has_rate = first.has_rate || second.has_rate;
    const rule *one = first.upload_rule, *other = second.upload_rule;
    both.upload_rule = !one || (other && other->upload < one->upload) ? other : one;
    return both;
}

// How many times a query is judged: once for each action that it is about, and once if it has none.
static size_t count_actions(const judge_query *query) {
    return query->action || !query->actions ? 1 : size_max(query->actions->count, 1);
}

static judge_query narrow_to_action(const judge_query *query, size_t index) {
    judge_query one = *query;
    if (!query->action && query->actions && query->actions->count)
        one.action = &query->actions->items[index];
    return one;
}

rule_decision judge_request(const policy *rules, const judge_query *query) {
    judge_query one = narrow_to_action(query, 0);
    rule_decision result = judge_action(rules, &one);
    for (size_t i = 1; i < count_actions(query) && result.verdict != VERDICT_DENY; i++) {
        one = narrow_to_action(query, i);
        result = rule_decision_combine(result, judge_action(rules, &one));
    }
    return result;
}

static bool has_any_action(const rule *self, const judge_query *query) {
    for (size_t i = 0; i < count_actions(query); i++) {
        judge_query one = narrow_to_action(query, i);
        if (has_action(self, &one, true, purpose_of(self)))
            return true;
    }
    return false;
}

// A rule about calls counts each of a batch, and any other rule counts the request.
static uint32_t count_calls(const rule *self, const judge_query *query) {
    action_topics topics = action_limits_topics(&self->limits);
    uint32_t count = 0;
    bool has_counted_call = false;
    for (size_t i = 0; i < count_actions(query) && (!count || (topics & (TOPIC_GRAPHQL | TOPIC_MCP))); i++) {
        judge_query one = narrow_to_action(query, i);
        action_kind kind = one.action ? one.action->kind : ACTION_PLAIN;
        has_counted_call &= one.action && one.action->is_repeat;
        if (has_counted_call || kind == ACTION_LOOKUP || (kind == ACTION_HANDSHAKE && topics) ||
            !is_bound(self, &one))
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

void judge_visit_rates(const policy *rules, const judge_query *query,
                       void (*visit)(const rule *limit, uint32_t calls, void *context), void *context) {
    visit_rules(rules, query, offer_rate, &(callers_visit){query, .count = visit, .context = context});
}

static void offer_candidate(const rule *candidate, bool is_of_host, void *context) {
    const callers_visit *self = context;
    (void)is_of_host;
    if (restricts_refs(candidate) ||
        scope_has(&candidate->scope, self->query->method, self->query->path, purpose_of(candidate)))
        self->visit(candidate, self->context);
}

void judge_visit_candidates(const policy *rules, const judge_query *query,
                            void (*visit)(const rule *, void *), void *context) {
    visit_rules(rules, query, offer_candidate, &(callers_visit){query, .visit = visit, .context = context});
}

// What the rules about addresses say of one that is about to be dialled.
typedef struct {
    const judge_query *query;
    bool inspected;
    const ip_address *form;
    bool is_dialled; // the form is the address itself, not one that it carries
    const rule *denying, *allowing;
} address_findings;

static bool has_request(const rule *self, const address_findings *found) {
    const judge_query *query = found->query;
    if (query->method.length)
        return has_any_action(self, query);
    // The request is not known. An inspected connection gets the benefit of the doubt, as each request is
    // judged later. A tunnel does not, as its requests are never seen.
    return !rule_is_scoped(self) || found->inspected == (self->action == VERDICT_ALLOW);
}

static void consider_address(const rule *candidate, void *context) {
    address_findings *found = context;
    if (rule_has_expired(candidate, found->query->now) || !has_port(candidate, found->query->to->port) ||
        !target_has_address(&candidate->target, found->form) || !has_request(candidate, found))
        return;
    if (candidate->action == VERDICT_DENY)
        keep_most_specific(&found->denying, candidate);
    else if (candidate->action == VERDICT_ALLOW && found->is_dialled)
        keep_most_specific(&found->allowing, candidate);
}

// What is wrong with the address, as the end of a sentence about it, or NULL.
static const char *find_objection(const address_findings *found, const ip_address *address, bool private,
                                  bool fixed) {
    if (found->denying)
        return "is denied by a rule";
    if (host_is_localhost(&found->query->to->host) && !fixed && !address_is_loopback(address))
        return "is not on this machine, as localhost must be";
    switch (address_class_of(address)) {
    case ADDRESS_PUBLIC:
        return NULL;
    case ADDRESS_PRIVATE:
        return private || fixed || found->allowing ? NULL
                                                   : "is not public, and the rule does not say `private`";
    case ADDRESS_LINK_LOCAL:
        return found->allowing && found->allowing->target.kind == TARGET_ADDRESS
                   ? NULL
                   : "is link-local or a cloud's metadata service, and no rule allows that exact address";
    case ADDRESS_UNUSABLE:
        break;
    }
    return "is unspecified, multicast or broadcast, and is never dialled";
}

status judge_address(const policy *rules, const judge_query *query, const rule_decision *allowed,
                     const ip_address *address, bool fixed, const rule **by) {
    address_findings found = {.query = query, .inspected = allowed->inspect};
    address_forms forms = address_forms_of(address);
    for (size_t i = 0; i < forms.count; i++) {
        found.form = &forms.items[i];
        found.is_dialled = i == 0;
        rule_index_visit_address(&rules->index, found.form, consider_address, &found);
    }
    *by = found.denying;
    const char *objection = find_objection(&found, address, allowed->private, fixed);
    return objection ? failure(STATUS_REFUSED, "the address %s %s", address_format(address).text, objection)
                     : STATUS_OK;
}

bool judge_example_of(const target *about, authority *out) {
    out->port = about->port ? about->port : 443;
    if (about->kind == TARGET_ADDRESS || about->kind == TARGET_RANGE) {
        host_from_address(&about->network, &out->host);
        return true;
    }
    // No real host is called "_", so no rule for one subdomain is mistaken for a rule about all.
    char name[HOST_MAX + 1];
    return about->kind != TARGET_PATTERN &&
           text_format(name, sizeof name, "%s%.*s", about->kind == TARGET_SUBDOMAINS ? "_." : "",
                       SLICE_ARGS(about->name)) &&
           host_parse(slice_of(name), &out->host) == STATUS_OK;
}
