#include "base/random.h"
#include "config/warnings.h"
#include "proxy/keeper/approvals/answers.h"
#include "proxy/keeper/approvals/program.h"
#include "proxy/keeper/state.h"

#define QUESTION_COST SECONDS(3) // one new question each, after a burst of
#define QUESTION_BURST 20
#define QUESTION_LIFE HOURS(1)        // since it was last asked for
#define QUESTION_PROTECTED MINUTES(1) // for this long, a newer one cannot take its place

static question *question_at(list_link *link) {
    return CONTAINER_OF(link, question, link);
}

static policy_query policy_query_of(const keeper *self, const approval_request *asked) {
    policy_query made = {
        .query = {.to = &asked->to, .method = asked->method, .path = asked->path, .now = clock_wall()},
        .override = asked->override,
        .shown_path = asked->path,
        .upload = asked->upload,
        .client = slice_of(asked->client.text)};
    for (size_t i = 0; i < self->secrets.count; i++)
        made.query.pinned |= secret_is_pinned_to(&self->secrets.items[i], &asked->to);
    return made;
}

decision questions_judge(const keeper *self, const exception_list *answers, const approval_request *asked) {
    policy_query wanted = policy_query_of(self, asked);
    const policy *rules = wanted.client.length ? client_table_find_policy(&self->client_table, &asked->client)
                                               : self->rules.policy;
    return rules ? exceptions_rule(answers, rules, &wanted) : (decision){0}; // which denies
}

bool questions_would_allow(const keeper *self, const authority *to, bool inspected) {
    for (size_t i = 0; i <= self->client_table.count; i++) {
        approval_request asked = {.to = *to};
        if (i)
            asked.client = self->client_table.items[i - 1].name;
        rule_decision judged = questions_judge(self, &self->desk.exceptions, &asked).by_rules;
        if (judged.verdict == VERDICT_ASK)
            judged = questions_judge(self, &self->desk.used, &asked).by_rules;
        if (judged.verdict == VERDICT_ALLOW && (judged.inspect || !inspected))
            return true;
    }
    return false;
}

question *questions_find(const keeper *self, slice id) {
    LIST_EACH (link, &self->desk.open)
        if (slice_is(id, question_at(link)->id))
            return question_at(link);
    return NULL;
}

static json_t *text_or_null(const buffer *text) {
    return buffer_length(text) ? json_from_slice(buffer_view(text)) : json_null();
}

json_t *question_to_json(const keeper *self, const question *open) {
    // The override is shown with the method, as the answer is tied to it.
    slice request = buffer_view(&open->request);
    slice method = open->about_upload ? buffer_view(&open->method) : slice_cut(&request, ' ');
    return json_pack(
        "{ss ss ss ss si ss so so sO sI so ss sO ss? so}", "id", open->id, "session", self->session, "client",
        client_name_show(&open->client), "host", open->to.host.text, "port", open->to.port, "about",
        open->about_upload    ? "upload"
        : open->about_request ? "request"
                              : "host",
        "method", method.length ? json_from_slice(method) : json_null(), "path", text_or_null(&open->path),
        "program", open->program, "waiting", (json_int_t)open->waiter_count, "asked",
        json_from_time(open->asked), "rule", open->ask_rule ? open->ask_rule : "default ask", "warnings",
        open->warnings, "domain", answers_domain(open), "offers", answers_offered(open));
}

static void announce(keeper *self, question *open) {
    open->announced_count = open->waiter_count;
    control_announce(self->control,
                     json_pack("{ss so}", "type", "question", "question", question_to_json(self, open)));
}

static void question_free(question *self) {
    buffer_free(&self->method);
    buffer_free(&self->override);
    buffer_free(&self->path);
    buffer_free(&self->request);
    free(self->ask_rule);
    json_decref(self->program);
    json_decref(self->warnings);
    free(self);
}
DEFINE_OWNED(question, question_free)

void questions_close(keeper *self, question *open, const char *outcome) {
    control_announce(self->control,
                     json_pack("{ss ss ss}", "type", "closed", "id", open->id, "outcome", outcome));
    list_remove(&open->link);
    self->desk.count--;
    question_free(open);
}

void questions_reply(keeper *self, const question *open, uint64_t waiter, approval_reply reply) {
    CLEANUP(buffer_free) buffer fields = {0};
    pack_number(&fields, 8, waiter);
    pack_number(&fields, 1, reply);
    pack_slice(&fields, slice_of(open ? open->id : NULL));
    supervisor_tell(self, waiter, MESSAGE_REPLY, &fields);
}

// An agent can ask for any number of hosts, and must not be able to bury the one question that matters.
static bool make_room(keeper *self) {
    question_desk *desk = &self->desk;
    milliseconds now = clock_steady();
    if (desk->allowance_spent_until < now)
        desk->allowance_spent_until = now;
    if (desk->allowance_spent_until - now > (QUESTION_BURST - 1) * QUESTION_COST)
        return false;
    LIST_EACH (link, &desk->open) {
        question *old = question_at(link);
        if (desk->count == QUESTIONS_MAX && !old->waiter_count && now - old->last_wanted > QUESTION_PROTECTED)
            questions_close(self, old, "expired");
    }
    if (desk->count == QUESTIONS_MAX)
        return false;
    desk->allowance_spent_until += QUESTION_COST;
    return true;
}

static status open_question(keeper *self, const approval_request *asked, const decision *judged,
                            slice request, question **out) {
    OWNED(question_free) question *made = calloc(1, sizeof *made);
    if (!made)
        return failure_memory();
    random_text(made->id, QUESTION_ID_LENGTH, SLICE("abcdefghjkmnpqrstuvwxyz"));
    made->to = asked->to;
    made->client = asked->client;
    made->about_request = judged->about_request;
    made->about_upload = asked->upload;
    buffer_put(&made->method, asked->method);
    buffer_put(&made->override, asked->override);
    buffer_put(&made->path, asked->path);
    buffer_put(&made->request, request);
    made->asked = clock_wall();
    made->program = asked->socket_inode ? program_holding(asked->socket_inode) : json_null();
    const rule *by = judged->by_rules.rule;
    made->warnings =
        asked->upload ? warnings_of_upload(by) : warnings_about(self->rules.policy, &asked->to.host);
    made->ask_rule = by ? text_copy(slice_of(by->text)) : NULL;
    if (made->method.failed || made->override.failed || made->path.failed || made->request.failed ||
        !made->program || !made->warnings || (by && !made->ask_rule))
        return failure_memory();
    list_append(&self->desk.open, &made->link);
    self->desk.count++;
    *out = TAKE(made);
    return STATUS_OK;
}

static question *find_alike(const keeper *self, const approval_request *asked, bool about_request,
                            slice request) {
    LIST_EACH (link, &self->desk.open) {
        question *open = question_at(link);
        if (authority_equal(&open->to, &asked->to) && strcmp(open->client.text, asked->client.text) == 0 &&
            open->about_request == about_request &&
            (!about_request || slice_equal(buffer_view(&open->request), request)))
            return open;
    }
    return NULL;
}

// An answer for once that came after its client had given up serves the retry.
static bool serve_retry(keeper *self, const approval_request *asked) {
    const exception *waiting = questions_judge(self, &self->desk.unused, asked).by;
    if (!waiting)
        return false;
    answers_use_once(self, waiting, asked->waiter);
    exceptions_remove(&self->desk.unused, waiting->id);
    return true;
}

status questions_ask(keeper *self, const approval_request *asked) {
    questions_withdraw(self, asked->waiter);
    decision judged = questions_judge(self, &self->desk.exceptions, asked);
    // Otherwise the worker asked under older settings, and the new are on their way.
    if (judged.by_rules.verdict != VERDICT_ASK || serve_retry(self, asked))
        return STATUS_OK;
    CLEANUP(buffer_free) buffer request = {0};
    policy_query wanted = policy_query_of(self, asked);
    policy_query_put_request(&wanted, &request);
    TRY(buffer_status(&request));
    question *open = find_alike(self, asked, judged.about_request, buffer_view(&request));
    bool is_new = !open;
    if (is_new && make_room(self))
        TRY(open_question(self, asked, &judged, buffer_view(&request), &open));
    if (!open || open->waiter_count == WAITERS_MAX) {
        questions_reply(self, open, asked->waiter, REPLY_TOO_MANY);
        return STATUS_OK;
    }
    open->last_wanted = clock_steady();
    bool held = control_count_approvers(self->control) > 0;
    if (held)
        open->waiters[open->waiter_count++] = asked->waiter;
    questions_reply(self, open, asked->waiter, held ? REPLY_HELD : REPLY_NOBODY);
    if (is_new)
        announce(self, open);
    return STATUS_OK;
}

static void withdraw_range(keeper *self, uint64_t first, uint64_t last) {
    LIST_EACH (link, &self->desk.open) {
        question *open = question_at(link);
        size_t kept = 0;
        for (size_t i = 0; i < open->waiter_count; i++)
            if (open->waiters[i] < first || open->waiters[i] > last)
                open->waiters[kept++] = open->waiters[i];
        open->waiter_count = kept;
    }
}

void questions_withdraw(keeper *self, uint64_t waiter) {
    withdraw_range(self, waiter, waiter);
}

void questions_withdraw_all(keeper *self, uint64_t serial) {
    withdraw_range(self, serial << 32, serial << 32 | UINT32_MAX);
}

void questions_review(keeper *self) {
    LIST_EACH (link, &self->desk.open) {
        question *open = question_at(link);
        approval_request asked = {.to = open->to,
                                  .method = buffer_view(&open->method),
                                  .override = buffer_view(&open->override),
                                  .path = buffer_view(&open->path),
                                  .upload = open->about_upload,
                                  .client = open->client};
        decision judged = questions_judge(self, &self->desk.exceptions, &asked);
        const rule *by = judged.by_rules.rule;
        // If it is still asked about, but in another way, those who wait ask anew.
        if (judged.by_rules.verdict != VERDICT_ASK || judged.about_request != open->about_request ||
            !slice_is(slice_of(by ? by->text : NULL), open->ask_rule))
            questions_close(self, open, "settled");
    }
}

void questions_tend(keeper *self) {
    question_desk *desk = &self->desk;
    LIST_EACH (link, &desk->open) {
        question *open = question_at(link);
        if (!open->waiter_count && clock_steady() - open->last_wanted > QUESTION_LIFE)
            questions_close(self, open, "expired");
        else if (open->waiter_count != open->announced_count)
            announce(self, open);
    }
    exceptions_prune(&desk->unused, clock_wall());
    exceptions_prune(&desk->used, clock_wall());
    if (exceptions_prune(&desk->exceptions, clock_wall()))
        reload_publish(self);
}

void questions_free(keeper *self) {
    LIST_EACH (link, &self->desk.open)
        question_free(question_at(link));
    exceptions_free(&self->desk.exceptions);
    exceptions_free(&self->desk.unused);
    exceptions_free(&self->desk.used);
}
