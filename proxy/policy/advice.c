#include "proxy/policy/advice.h"

#include "base/encoding.h"
#include "proxy/policy/address_class.h"
#include "proxy/policy/contents.h"
#include "proxy/policy/rule_options.h"

// ssh, MySQL, PostgreSQL, Redis and MongoDB speak neither TLS nor HTTP at first.
static bool needs_raw(uint16_t port) {
    return port == 22 || port == 3306 || port == 5432 || port == 6379 || port == 27017;
}

// At ssh's port, `raw` alone would only lead to a log-in that is refused.
static void add_raw(uint16_t port, rule *options) {
    options->ssh |= port == 22;
    options->raw |= port != 22;
}

static status failure_not_narrow(void) {
    return failure(STATUS_REFUSED, "none would allow only this");
}

static status check_permitted(const policy_settings *chosen, const rule *wanted) {
    bool stops_inspection = rule_get_unread_option(wanted) != NULL;
    if (chosen->forbidden &
        (FORBID_ALLOW | (stops_inspection ? FORBID_TUNNEL : 0) | (wanted->foreign ? FORBID_FOREIGN : 0)))
        return failure(STATUS_REFUSED, "the managed rules forbid it");
    return STATUS_OK;
}

static status check_still_guarded(const policy *rules, const rule_decision *before,
                                  const rule_decision *after) {
    if (policy_get_settings(rules)->guard_count && before->inspect && !after->inspect)
        return failure(STATUS_REFUSED, "with `%s` the guard would not see what is sent to this host",
                       after->postgres ? "postgres"
                       : after->ssh    ? "ssh"
                       : after->raw    ? "raw"
                                       : "tunnel");
    return STATUS_OK;
}

// Writes the rule out and reads it back, so that what is judged is what the command would save.
static status suppose(const policy *rules, const policy_query *asked, const rule *options, rule_line *added,
                      rule_decision *after) {
    TRY(check_permitted(policy_get_settings(rules), options));
    CLEANUP(buffer_free) buffer line = {0};
    buffer_put_text(&line, authority_format(asked->query.to, 0).text);
    rule_options_spell(options, &line);
    if (rule_line_parse(VERDICT_ALLOW, buffer_view(&line), added) || added->count != 1 ||
        !rule_is_about(&added->items->rule, asked->query.to))
        return failure_not_narrow();
    policy_query supposed = *asked;
    supposed.query.supposed = &added->items->rule;
    *after = policy_query_judge(rules, &supposed);
    return STATUS_OK;
}

static status put_command(const rule_line *added, const policy_query *asked, bool for_project, buffer *out) {
    buffer_put_text(out, "stile");
    for (slice rest = slice_of(added->items->rule.text); rest.length;) {
        buffer_put_byte(out, ' ');
        shell_quote(slice_cut(&rest, ' '), out);
    }
    if (asked->client.length)
        buffer_printf(out, " --client %.*s", SLICE_ARGS(asked->client));
    else if (for_project)
        buffer_put_text(out, " --project");
    return buffer_status(out);
}

// With `only_refused`, it leaves out the actions that the rules allow already.
static status narrow_to_request(const policy *rules, const policy_query *asked, bool only_refused,
                                rule *out) {
    const action_list *all = asked->query.actions;
    if (!all || !all->count)
        return policy_query_name_exactly(asked, out);
    CLEANUP(action_list_free)
    action_list refused = {
        .read_for = all->read_for, .is_by_repository = all->is_by_repository, .cause = all->cause};
    policy_query one = *asked;
    for (size_t i = 0; i < all->count; i++) {
        one.query.action = &all->items[i];
        if (only_refused && policy_query_judge(rules, &one).verdict == VERDICT_ALLOW)
            continue;

        TRY(action_list_add(&refused, all->items[i]));
    }
    one.query.action = NULL;
    one.query.actions = &refused;
    return policy_query_name_exactly(&one, out);
}

// Copies `private` and the limits from the rule that allows the host's other requests, if there is one.
static void take_passing(const rule *sibling, const judge_query *refused, rule *out) {
    out->no_body = sibling && sibling->no_body && !refused->has_body &&
                   slice_list_has(SLICE("GET,HEAD"), refused->method);
    out->go_proxy = sibling && sibling->go_proxy;
    out->private = sibling && sibling->private;
    out->upload = sibling ? sibling->upload : 0;
    out->rate = sibling ? sibling->rate : 0;
    out->period = sibling ? sibling->period : 0;
}

status advice_to_allow(const policy *rules, const policy_query *refused, buffer *out) {
    const authority *to = refused->query.to;
    if (to->host.is_address && address_class_of(&to->host.address) > ADDRESS_PRIVATE)
        return failure(STATUS_REFUSED, "that address is link-local, a cloud's metadata service or no host's");
    rule_decision connection = policy_query_judge_connection(rules, refused), after;
    CLEANUP(rule_free) rule options = {0};
    if (refused->query.method.length && connection.verdict == VERDICT_ALLOW) {
        TRY(narrow_to_request(rules, refused, true, &options));
        take_passing(connection.rule, &refused->query, &options);
    }
    options.postgres = !refused->query.method.length && refused->query.has_password;
    bool is_raw = !refused->query.method.length && !options.postgres && needs_raw(to->port) &&
                  !host_is_localhost(&to->host);
    if (is_raw)
        add_raw(to->port, &options);
    CLEANUP(rule_line_free) rule_line added = {0};
    TRY(suppose(rules, refused, &options, &added, &after));
    if (after.verdict != VERDICT_ALLOW || (is_raw && !after.raw) || (options.postgres && !after.postgres))
        return failure_not_narrow();
    TRY(is_raw || options.postgres ? check_still_guarded(rules, &(rule_decision){.inspect = true}, &after)
                                   : STATUS_OK);
    return put_command(&added, refused, false, out);
}

// What the owner has allowed already, by a rule or an answer.
static status copy_allowed(const policy *rules, const policy_query *asked, const decision *given, rule *out) {
    const rule *by = given->answer ? NULL : given->by_rules.rule;
    if (by) {
        *out = (rule){.inspect = by->inspect,
                      .tunnel = by->tunnel,
                      .raw = by->raw,
                      .ssh = by->ssh,
                      .postgres = by->postgres,
                      .private = by->private,
                      .mask = by->mask,
                      .quiet = by->quiet,
                      .model = by->model,
                      .foreign = by->foreign,
                      .no_body = by->no_body,
                      .go_proxy = by->go_proxy,
                      .until = by->until,
                      .upload = by->upload,
                      .rate = by->rate,
                      .period = by->period,
                      .for_project = by->for_project};
        TRY(action_limits_copy(&by->limits, &out->limits));
        TRY(by->scope.methods ? scope_set_methods(&out->scope, slice_of(by->scope.methods)) : STATUS_OK);
        return by->scope.path ? scope_set_path(&out->scope, slice_of(by->scope.path)) : STATUS_OK;
    }
    out->postgres = given->by_rules.postgres;
    if (given->about_request)
        return narrow_to_request(rules, asked, false, out);
    out->no_body = given->answer == ANSWER_READ;
    return given->answer == ANSWER_READ ? scope_set_methods(&out->scope, SLICE("GET,HEAD")) : STATUS_OK;
}

typedef struct {
    const judge_query *query;
    const rule *carried; // the options that the new rule takes from the one that it copies
    bool found;
} spread_search;

// Notes whether the new rule, being the most specific, would also give `private` or `mask` to the requests
// that `other` allows.
static void note_spread(const rule *other, void *context) {
    spread_search *self = context;
    self->found |= other->action == VERDICT_ALLOW && rule_is_scoped(other) &&
                   !rule_has_expired(other, self->query->now) && rule_is_about(other, self->query->to) &&
                   (self->carried->private > other->private || self->carried->mask > other->mask);
}

static status explain_inspection(const rule_decision *judged) {
    if (judged->inspection == INSPECTION_PINNED)
        return failure(STATUS_REFUSED, "a host to which a secret is pinned is always inspected");
    if (judged->inspection_rule)
        return failure(STATUS_REFUSED, "`%s` has this host inspected", judged->inspection_rule->text);
    return failure_not_narrow();
}

// With `foreign`, data can go to any account on the host. So the rule names only the refused method and path.
static status advise_foreign(const policy *rules, const policy_query *refused, const decision *given,
                             buffer *out) {
    CLEANUP(rule_free) rule options = {0};
    TRY(copy_allowed(rules, refused, given, &options));
    scope_free(&options.scope);
    TRY(scope_set_request(&options.scope, refused->query.method, refused->override, refused->query.path));
    options.private = given->by_rules.private;
    options.mask = given->by_rules.mask;
    options.foreign = true;
    CLEANUP(rule_line_free) rule_line added = {0};
    rule_decision after;
    TRY(suppose(rules, refused, &options, &added, &after));
    return after.refuses_strangers ? failure_not_narrow()
                                   : put_command(&added, refused, options.for_project, out);
}

status advice_to_add(const policy *rules, const policy_query *refused, const decision *given,
                     advised_option option, buffer *out) {
    if (option == ADVISE_FOREIGN)
        return advise_foreign(rules, refused, given, out);
    rule_decision before = policy_query_judge(rules, refused), wanted = before, after;
    wanted.private |= option == ADVISE_PRIVATE;
    wanted.mask |= option == ADVISE_MASK;
    wanted.raw |= option == ADVISE_RAW;
    wanted.raw &= option != ADVISE_POSTGRES;
    CLEANUP(rule_free) rule options = {0};
    TRY(copy_allowed(rules, refused, given, &options));
    // An option that comes from a rule with methods or a path must not spread to other requests.
    rule_decision connection = policy_query_judge_connection(rules, refused);
    options.private |= before.private && connection.private;
    options.mask |= before.mask && connection.mask;
    spread_search spread = {&refused->query, &options, false};
    rule_filter filter = query_make_filter(&refused->query);
    rule_index_visit_host(&rules->index, &refused->query.to->host, &filter, note_spread, &spread);
    options.private |= option == ADVISE_PRIVATE;
    options.mask |= option == ADVISE_MASK;
    if (option == ADVISE_RAW)
        add_raw(refused->query.to->port, &options);
    options.tunnel |= option == ADVISE_TUNNEL;
    if (option == ADVISE_POSTGRES) {
        rule_drop_unread_options(&options);
        options.postgres = true;
    }
    bool stops_inspection = option == ADVISE_RAW || option == ADVISE_TUNNEL || options.postgres;
    options.inspect &= !stops_inspection;
    CLEANUP(rule_line_free) rule_line added = {0};
    TRY(suppose(rules, refused, &options, &added, &after));
    if (stops_inspection && after.inspect)
        return explain_inspection(options.postgres ? &after : &before);
    TRY(check_still_guarded(rules, &before, &after));
    if (spread.found || after.private != wanted.private || after.mask != wanted.mask ||
        after.raw != wanted.raw || (!stops_inspection && before.inspect && !after.inspect))
        return failure_not_narrow();
    return put_command(&added, refused, options.for_project, out);
}
