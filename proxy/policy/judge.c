#include "proxy/policy/judge.h"

#include "proxy/policy/address_class.h"
#include "proxy/policy/contents.h"
#include "proxy/policy/model_hosts.h"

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
    const rule *postgres; // one of them that says so
    bool tunnel, raw, ssh, private, mask, quiet;
    bool local_port; // as in `allow localhost:PORT`
} best_match;

static void offer_match(best_match *best, const rule *candidate) {
    if (specificity(candidate) < specificity(best->rule))
        return;
    if (specificity(candidate) > specificity(best->rule))
        *best = (best_match){0};
    best->rule = candidate;
    best->tunnel |= candidate->tunnel;
    best->raw |= candidate->raw || candidate->ssh;
    best->ssh |= candidate->ssh;
    best->postgres = candidate->postgres ? candidate : best->postgres;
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
    const rule *inspecting, *upload_rule, *asking_later, *model_rule;
    const rule *private_here; // says `private`, and differs from the request only in its actions
    bool asks_about_request, has_rate;
    bool is_foreign; // some rule that matches says so
    bool allows_more_than_reading, allows_any_module;
} findings;

// No `ask` rule matches a handshake. But its question could never come if the default refused the handshake.
static bool asks_about_what_follows(const rule *self, const judge_query *query) {
    return self->action == VERDICT_ASK && query->action && query->action->kind == ACTION_HANDSHAKE &&
           rule_has_action(self, query, true, MATCH_TO_GRANT);
}

static bool is_hosted(const judge_query *query) {
    return query->action && query->action->kind == ACTION_HOSTED;
}

// What this takes from a rule whose path does not match must be among what rule_filter tells rules apart
// by.
static void consider(const rule *candidate, bool is_of_host, void *context) {
    findings *found = context;
    const judge_query *query = found->query;
    if ((candidate->model || candidate->limits.values[LIMIT_HOSTED]) && is_of_host)
        keep_most_specific(&found->model_rule, candidate);
    // To allow a model's API is not to allow all that it could be told to do.
    if (is_hosted(query) && candidate->action == VERDICT_ALLOW && !candidate->limits.values[LIMIT_HOSTED])
        return;
    if (candidate->inspect && is_of_host)
        keep_most_specific(&found->inspecting, candidate);
    if ((candidate->upload || candidate->rate) && is_of_host &&
        (!rule_is_scoped(candidate) || (query->method.length && rule_binds(candidate, query)))) {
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
        if (!query->method.length || !rule_has_action(candidate, query, is_of_host, rule_purpose(candidate)))
            return;
        found->asks_about_request |= candidate->action == VERDICT_ASK;
    }
    found->is_foreign |= candidate->foreign;
    found->allows_more_than_reading |= candidate->action == VERDICT_ALLOW && !rule_only_reads(candidate);
    found->allows_any_module |= candidate->action == VERDICT_ALLOW && !candidate->go_proxy;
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

static bool escapes_inspection(const best_match *passing) {
    return passing->tunnel || passing->raw || passing->postgres || passing->local_port;
}

// Apart from any pin.
static inspection_cause find_inspection(const policy *rules, const findings *found, const best_match *passing,
                                        const rule **by) {
    for (verdict each = VERDICT_DENY; each <= VERDICT_ALLOW; each++) {
        *by = found->scoped[each];
        if (*by)
            return INSPECTION_SCOPED;
    }
    *by = found->model_rule;
    if (*by)
        return INSPECTION_SCOPED;
    bool exempt = escapes_inspection(passing);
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

// A pin has a host inspected so that its secret can be swapped in. Under `postgres` the log-in does that.
static void choose_protocol(const policy *rules, const findings *found, const best_match *passing,
                            rule_decision *out) {
    const judge_query *query = found->query;
    inspection_cause cause = find_inspection(rules, found, passing, &out->inspection_rule);
    out->postgres = passing->postgres && cause == INSPECTION_NONE;
    out->could_be_postgres = query->has_password && cause != INSPECTION_SCOPED && !found->inspecting &&
                             !(rules->settings.forbidden & FORBID_TUNNEL);
    // Where a rule stops `postgres`, that rule is the cause to name.
    if (query->pinned && !passing->postgres) {
        cause = INSPECTION_PINNED;
        out->inspection_rule = NULL;
    }
    out->inspection = cause;
    out->inspect = cause != INSPECTION_NONE;
    out->raw = !out->inspect && !out->postgres && (passing->raw || passing->local_port);
    out->sniff = out->raw && !passing->raw;
    out->ssh = out->raw && (passing->ssh || found->matched[VERDICT_ASK].ssh);
}

static rule_decision judge_action(const policy *rules, const judge_query *query) {
    findings found = {.query = query};
    rule_match_visit(rules, query, consider, &found);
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
    choose_protocol(rules, &found, passing, &result);
    if (result.postgres && query->method.length)
        return (rule_decision){VERDICT_DENY, passing->postgres, .postgres = true, .action = query->action};
    // Where a server is does not depend on what it is asked, so an answer about another action reaches it
    // too.
    result.private = passing->private ||
                     (found.private_here && specificity(found.private_here) >= specificity(passing->rule));
    result.mask = passing->mask;
    result.refuses_strangers =
        rules->settings.only_own_credentials && !found.is_foreign &&
        (result.inspect || !escapes_inspection(passing) || (result.postgres && !passing->local_port));
    bool is_limited = (rules->settings.limited & LIMITED_READS) && found.matched[VERDICT_ALLOW].rule;
    result.bounds_reading = is_limited && !found.allows_more_than_reading;
    result.checks_module = is_limited && !found.allows_any_module;
    result.upload_rule = found.upload_rule;
    result.asks_about_request = found.asks_about_request || is_hosted(query);
    result.model = found.model_rule || ((rules->settings.limited & LIMITED_MODELS) &&
                                        model_hosts_have(host_view(&query->to->host)));
    result.has_rate = found.has_rate;
    return result;
}

rule_decision rule_decision_combine(rule_decision first, rule_decision second) {
    rule_decision both = second.verdict < first.verdict ? second : first;
    both.private = first.private && second.private;
    both.mask = first.mask && second.mask;
    both.refuses_strangers = first.refuses_strangers || second.refuses_strangers;
    both.bounds_reading = first.bounds_reading || second.bounds_reading;
    both.checks_module = first.checks_module || second.checks_module;
    both.quiet = first.quiet && second.quiet;
    both.asks_about_request = first.asks_about_request || second.asks_about_request;
    both.has_rate = first.has_rate || second.has_rate;
    const rule *one = first.upload_rule, *other = second.upload_rule;
    both.upload_rule = !one || (other && other->upload < one->upload) ? other : one;
    return both;
}

rule_decision judge_request(const policy *rules, const judge_query *query) {
    judge_query one = query_narrow_to_action(query, 0);
    rule_decision result = judge_action(rules, &one);
    for (size_t i = 1; i < query_count_actions(query) && result.verdict != VERDICT_DENY; i++) {
        one = query_narrow_to_action(query, i);
        result = rule_decision_combine(result, judge_action(rules, &one));
    }
    return result;
}

rule_decision judge_signature(const policy *rules, const judge_query *query) {
    if (query->to->port) {
        rule_decision connection = judge_request(rules, query);
        return connection.ssh || connection.verdict == VERDICT_DENY ? connection : (rule_decision){0};
    }
    const rule *line = rules->settings.signing.text ? &rules->settings.signing : NULL;
    bool cannot_ask = line && line->action == VERDICT_ASK && (rules->settings.forbidden & FORBID_APPROVALS);
    return (rule_decision){.verdict = line && !cannot_ask ? line->action : VERDICT_DENY, .rule = line};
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
        return rule_has_any_action(self, query);
    // The request is not known. An inspected connection gets the benefit of the doubt, as each request is
    // judged later. A tunnel does not, as its requests are never seen.
    return !rule_is_scoped(self) || found->inspected == (self->action == VERDICT_ALLOW);
}

static void consider_address(const rule *candidate, void *context) {
    address_findings *found = context;
    if (rule_has_expired(candidate, found->query->now) || !rule_has_port(candidate, found->query->to->port) ||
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
    rule_filter filter = query_make_filter(query);
    address_forms forms = address_forms_of(address);
    for (size_t i = 0; i < forms.count; i++) {
        found.form = &forms.items[i];
        found.is_dialled = i == 0;
        rule_index_visit_address(&rules->index, found.form, &filter, consider_address, &found);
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
