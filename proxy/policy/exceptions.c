#include "proxy/policy/exceptions.h"

#include "proxy/policy/action_match.h"
#include "proxy/policy/go_proxy.h"

const char *const excess_names[EXCESS_KINDS] = {"",       "upload", "rate",     "reading",
                                                "module", "login",  "signature"};
const rule limit_reads_rule = {VERDICT_ASK, .source = "", .text = "limit reads"};
const rule login_rule = {VERDICT_ASK, .source = "", .text = "login"};

static size_t count_actions(const policy_query *asked) {
    return asked->query.actions && !asked->query.action && !asked->excess ? asked->query.actions->count : 0;
}

static policy_query narrow_to_action(const policy_query *asked, size_t index) {
    policy_query one = *asked;
    one.query.action = &asked->query.actions->items[index];
    return one;
}

static void put_line(const policy_query *self, buffer *out) {
    buffer_put(out, self->query.method);
    if (self->override.length)
        buffer_printf(out, "(%.*s)", SLICE_ARGS(self->override));
    buffer_put_byte(out, ' ');
    buffer_put(out, self->shown_path);
    if (query_reads_with_body(&self->query))
        buffer_put_text(out, " with a body");
    const request_action *one = self->query.action;
    if (one && (one->kind != ACTION_PLAIN || one->git)) {
        buffer_put_byte(out, ' ');
        action_describe(one, " ", out);
    }
    if (one && one->reach == REACH_ONE)
        buffer_printf(out, " in %.*s", SLICE_ARGS(one->repository));
    if (one && self->query.actions->holds.length)
        buffer_printf(out, " json %.*s", SLICE_ARGS(self->query.actions->holds));
}

slice policy_query_get_module_host(const policy_query *self) {
    slice module = go_proxy_find_module(self->query.path);
    return slice_starts_with(module, SLICE("/")) ? module : slice_cut(&module, '/');
}

void policy_query_put_request(const policy_query *self, buffer *out) {
    slice subject = self->excess == EXCESS_MODULE ? policy_query_get_module_host(self) : self->rate_rule;
    if (self->excess)
        buffer_printf(out, "%s%s%.*s", excess_names[self->excess], subject.length ? " " : "",
                      SLICE_ARGS(subject));
    else if (!count_actions(self))
        put_line(self, out);
    for (size_t i = 0; i < count_actions(self); i++) {
        policy_query one = narrow_to_action(self, i);
        buffer_put_text(out, i ? "\n" : "");
        put_line(&one, out);
    }
}

status policy_query_name_exactly(const policy_query *self, rule *out) {
    TRY(scope_set_request(&out->scope, self->query.method, self->override, self->query.path));
    return count_actions(self) ? action_limits_name_exactly(self->query.actions, &out->limits) : STATUS_OK;
}

// Origins differ over whether they honour an override, so both methods must be allowed.
rule_decision policy_query_judge(const policy *rules, const policy_query *asked) {
    rule_decision first = judge_request(rules, &asked->query);
    if (!asked->override.length || first.verdict == VERDICT_DENY)
        return first;
    judge_query query = asked->query;
    query.method = asked->override;
    rule_decision second = judge_request(rules, &query);
    rule_decision stricter = second.verdict < first.verdict ? second : first;
    stricter.refuses_strangers = first.refuses_strangers || second.refuses_strangers;
    stricter.has_rate = first.has_rate || second.has_rate;
    stricter.asks_about_request = first.asks_about_request || second.asks_about_request;
    return stricter;
}

rule_decision policy_query_judge_connection(const policy *rules, const policy_query *asked) {
    judge_query connection = {.to = asked->query.to,
                              .pinned = asked->query.pinned,
                              .has_password = asked->query.has_password,
                              .now = asked->query.now};
    return judge_request(rules, &connection);
}

// Where the rules allow only some of a host's requests, an answer about another must not open the rest.
static bool is_about_request(const policy *rules, const policy_query *asked, const rule_decision *judged) {
    return asked->query.method.length &&
           (judged->asks_about_request ||
            policy_query_judge_connection(rules, asked).verdict == VERDICT_ALLOW);
}

static bool covers_host(const exception *self, const authority *to) {
    slice name = host_view(&to->host), own = host_view(&self->to.host);
    return to->port == self->to.port &&
           (self->with_subdomains ? host_name_is_within(name, own) : slice_equal(name, own));
}

// Only an answer about this very request can allow it.
static bool is_vague(const policy_query *asked) {
    return !asked->excess && asked->query.action &&
           action_is_vague(asked->query.action, asked->query.actions);
}

// Of those that apply, the strictest.
static const exception *find(const exception_list *self, const policy_query *asked, bool about_request) {
    CLEANUP(buffer_free) buffer request = {0};
    if (about_request)
        policy_query_put_request(asked, &request);
    const exception *found = NULL;
    for (const exception *each = self->items; each && each < self->items + self->count; each++) {
        bool is_of_host = covers_host(each, asked->query.to);
        if (!is_of_host && asked->excess != EXCESS_MODULE)
            continue;
        slice lines = slice_of(each->request);
        bool same_kind = !about_request
                             ? !lines.length
                             : (!request.failed && action_words_have(lines, '\n', buffer_view(&request))) ||
                                   (asked->digest.length && slice_equal(lines, asked->digest));
        if (about_request && each->answer != ANSWER_DENY && is_vague(asked))
            same_kind = asked->digest.length && slice_equal(lines, asked->digest);
        bool denies_host = each->answer == ANSWER_DENY && !each->request[0];
        // Go asks its proxy and then its checksum database about each module, and one answer serves both.
        bool is_for_host = is_of_host || same_kind;
        if ((same_kind || denies_host) && slice_is(asked->client, each->client.text) && is_for_host &&
            (!each->until || asked->query.now < each->until) && (!found || each->answer < found->answer))
            found = each;
    }
    return found;
}

static bool only_reads(slice method) {
    return !method.length || slice_is(method, "GET") || slice_is(method, "HEAD");
}

static void apply(answer given, const policy *rules, const policy_query *asked, rule_decision *out) {
    const host *named = &asked->query.to->host;
    bool reads = only_reads(asked->query.method) && only_reads(asked->override) && !asked->query.has_body;
    out->verdict = given == ANSWER_ALLOW || (given == ANSWER_READ && reads) ? VERDICT_ALLOW : VERDICT_DENY;
    out->inspect |= given == ANSWER_READ;
    out->bounds_reading |= given == ANSWER_READ && (policy_get_settings(rules)->limited & LIMITED_READS);
    // An answer does what `allow HOST:PORT` would: the owner saw that it is an address, or this machine.
    out->private |= named->is_address || host_is_localhost(named);
    // Where the owner has stored a database's password, a yes to that host and port is a yes to logging in.
    out->postgres =
        given == ANSWER_ALLOW && !asked->query.method.length && (out->postgres || out->could_be_postgres);
    out->inspect &= !out->postgres;
    out->sniff |= host_is_localhost(named) && !out->raw;
    out->raw = !out->inspect && !out->postgres && (out->raw || host_is_localhost(named));
}

typedef struct {
    slice text;
    const rule *found;
} rate_search;

static void note_rate(const rule *limit, uint32_t calls, void *context) {
    (void)calls;
    rate_search *self = context;
    if (slice_is(self->text, limit->text))
        self->found = limit;
}

void policy_query_visit_rates(const policy *rules, const policy_query *asked,
                              void (*visit)(const rule *limit, uint32_t calls, void *context),
                              void *context) {
    judge_query query = asked->query;
    rule_match_visit_rates(rules, &query, visit, context);
    query.method = asked->override;
    if (query.method.length)
        rule_match_visit_rates(rules, &query, visit, context);
}

// What the rules say of having a Go proxy visit the host that the path names. With no rule about that host,
// the owner is asked whatever the default, as at any other limit.
static verdict judge_module(const policy *rules, const policy_query *asked) {
    slice name = policy_query_get_module_host(asked);
    if (!name.length || go_proxy_is_usual_host(name))
        return VERDICT_ALLOW;
    authority visited = {.port = 443};
    if (host_parse(name, &visited.host))
        return VERDICT_ASK;
    slice path = slice_after(go_proxy_find_module(asked->query.path), name.length);
    judge_query visit = {&visited, SLICE("GET"), path.length ? path : SLICE("/"), .now = asked->query.now};
    rule_decision judged = judge_request(rules, &visit);
    return judged.rule || judged.verdict == VERDICT_ALLOW ? judged.verdict : VERDICT_ASK;
}

static const rule *find_limit(const policy *rules, const policy_query *asked, const rule_decision *judged) {
    if (asked->excess == EXCESS_LOGIN)
        return &login_rule;
    if (asked->excess == EXCESS_READING)
        return policy_get_settings(rules)->limited & LIMITED_READS ? &limit_reads_rule : NULL;
    if (asked->excess == EXCESS_MODULE)
        return judged->checks_module && judge_module(rules, asked) != VERDICT_ALLOW ? &limit_reads_rule
                                                                                    : NULL;
    rate_search search = {asked->rate_rule, NULL};
    if (asked->excess == EXCESS_RATE)
        policy_query_visit_rates(rules, asked, note_rate, &search);
    return asked->excess == EXCESS_RATE ? search.found : judged->upload_rule;
}

static decision rule_on_one(const exception_list *self, const policy *rules, const policy_query *asked) {
    bool is_signature = asked->excess == EXCESS_SIGNATURE;
    decision result = {.by_rules = is_signature ? judge_signature(rules, &asked->query)
                                                : policy_query_judge(rules, asked)};
    if (asked->excess && !is_signature && result.by_rules.verdict != VERDICT_DENY) {
        result.by_rules.rule = find_limit(rules, asked, &result.by_rules);
        bool may_ask = !(policy_get_settings(rules)->forbidden & FORBID_APPROVALS) &&
                       (asked->excess != EXCESS_MODULE || judge_module(rules, asked) != VERDICT_DENY);
        result.by_rules.verdict = !result.by_rules.rule ? VERDICT_ALLOW
                                  : may_ask             ? VERDICT_ASK
                                                        : VERDICT_DENY;
    }
    if (result.by_rules.verdict != VERDICT_ASK)
        return result;
    result.about_request = asked->excess || is_about_request(rules, asked, &result.by_rules);
    result.by = find(self, asked, result.about_request);
    answer given = result.by ? result.by->answer : asked->once;
    if (!given && !result.about_request)
        given = asked->inherited;
    result.answer = given;
    if (given)
        apply(given, rules, asked, &result.by_rules);
    return result;
}

decision exceptions_rule(const exception_list *self, const policy *rules, const policy_query *asked) {
    if (!count_actions(asked))
        return rule_on_one(self, rules, asked);
    policy_query one = narrow_to_action(asked, 0);
    decision result = rule_on_one(self, rules, &one);
    for (size_t i = 1; i < count_actions(asked) && result.by_rules.verdict != VERDICT_DENY; i++) {
        one = narrow_to_action(asked, i);
        decision next = rule_on_one(self, rules, &one);
        // Of actions that are all allowed, the record names one that took an answer.
        if (next.by_rules.verdict < result.by_rules.verdict ||
            (next.by_rules.verdict == result.by_rules.verdict && next.answer && !result.answer)) {
            next.by_rules = rule_decision_combine(next.by_rules, result.by_rules);
            result = next;
        } else {
            result.by_rules = rule_decision_combine(result.by_rules, next.by_rules);
        }
    }
    return result;
}

status exceptions_find_asked(const exception_list *self, const policy *rules, const policy_query *asked,
                             action_list *out) {
    const action_list *all = asked->query.actions;
    *out = (action_list){.read_for = all->read_for,
                         .is_by_repository = all->is_by_repository,
                         .holds = all->holds,
                         .fails = all->fails,
                         .cause = all->cause,
                         .through = all->through};
    // A limit is the rule's, so a few actions are enough to find it by.
    enum { SAMPLE = 32 };
    for (size_t i = 0; i < all->count && (!asked->excess || out->count < SAMPLE); i++) {
        policy_query one = narrow_to_action(asked, i);
        if (rule_on_one(self, rules, &one).by_rules.verdict == VERDICT_ASK)
            TRY(action_list_add(out, all->items[i]));
        else
            out->allowed_pushes += all->items[i].kind == ACTION_GIT && all->items[i].git == GIT_PUSH;
    }
    return STATUS_OK;
}

static void exception_free(exception *self) {
    free(self->request);
    free(self->text);
}

static status add(exception_list *self, exception added, slice request, slice text) {
    if (self->count == EXCEPTIONS_MAX)
        return failure(STATUS_TOO_LARGE,
                       "%d answers are in force already; answer \"always\", or restart stile",
                       EXCEPTIONS_MAX);
    exception *items = reallocarray(self->items, self->count + 1, sizeof *items);
    if (!items)
        return failure_memory();
    self->items = items;
    added.request = text_copy(request);
    added.text = text_copy(text);
    if (!added.request || !added.text) {
        exception_free(&added);
        return failure_memory();
    }
    self->items[self->count++] = added;
    return STATUS_OK;
}

const exception *exceptions_find_login(const exception_list *self, const target *server, milliseconds now) {
    for (const exception *each = self->items; each && each < self->items + self->count; each++)
        if (each->answer == ANSWER_ALLOW && strcmp(each->request, excess_names[EXCESS_LOGIN]) == 0 &&
            now < each->until && target_has(server, &each->to, MATCH_TO_GRANT))
            return each;
    return NULL;
}

status exceptions_add(exception_list *self, const exception *added) {
    return add(self, *added, slice_of(added->request), slice_of(added->text));
}

// `id` 0 matches none, and `now` 0 ends none.
static bool remove_where(exception_list *self, uint32_t id, milliseconds now) {
    size_t kept = 0, before = self->count;
    for (size_t i = 0; i < before; i++) {
        exception *each = &self->items[i];
        if (each->id == id || (each->until && now >= each->until))
            exception_free(each);
        else
            self->items[kept++] = *each;
    }
    self->count = kept;
    return kept != before;
}

bool exceptions_remove(exception_list *self, uint32_t id) {
    return remove_where(self, id, 0);
}

bool exceptions_prune(exception_list *self, milliseconds now) {
    return remove_where(self, 0, now);
}

milliseconds exceptions_next_expiry(const exception_list *self, milliseconds now) {
    milliseconds next = 0;
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].until > now && (!next || self->items[i].until < next))
            next = self->items[i].until;
    return next;
}

void exceptions_pack(const exception_list *self, buffer *out) {
    for (size_t i = 0; i < self->count; i++) {
        const exception *each = &self->items[i];
        pack_number(out, 1, each->answer);
        pack_slice(out, host_view(&each->to.host));
        pack_number(out, 2, each->to.port);
        pack_number(out, 1, each->with_subdomains);
        pack_number(out, 8, (uint64_t)each->until);
        pack_slice(out, slice_of(each->request));
        pack_slice(out, slice_of(each->text));
        pack_slice(out, slice_of(each->client.text));
    }
}

status exceptions_unpack(slice packed, exception_list *out) {
    for (unpacker fields = {.rest = packed}; fields.rest.length;) {
        exception next = {.answer = (answer)unpack_number(&fields, 1)};
        TRY(host_parse(unpack_slice(&fields), &next.to.host));
        next.to.port = (uint16_t)unpack_number(&fields, 2);
        next.with_subdomains = unpack_number(&fields, 1);
        next.until = (milliseconds)unpack_number(&fields, 8);
        slice request = unpack_slice(&fields);
        slice text = unpack_slice(&fields);
        TRY(client_name_read(unpack_slice(&fields), &next.client));
        TRY(fields.failed ? failure(STATUS_INVALID, "malformed exceptions") : add(out, next, request, text));
    }
    return STATUS_OK;
}

void exceptions_free(exception_list *self) {
    for (size_t i = 0; i < self->count; i++)
        exception_free(&self->items[i]);
    free(self->items);
    *self = (exception_list){0};
}
