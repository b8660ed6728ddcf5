#include "proxy/keeper/approvals/questions.h"

#include "proxy/keeper/approvals/question_json.h"

#define QUESTION_COST SECONDS(3) // the rate limit: one new question per this, after QUESTION_BURST
#define QUESTION_BURST 20
#define QUESTION_LIFE HOURS(1)        // since it was last asked for
#define ONCE_KEPT MINUTES(10)         // for a retry that may never come
#define QUESTION_PROTECTED MINUTES(1) // for this long, a newer one cannot take its place

static question *question_at(list_link *link) {
    return CONTAINER_OF(link, question, link);
}

static policy_query policy_query_of(const question_desk *self, const approval_request *asked) {
    policy_query made = {.query = {.to = &asked->to,
                                   .method = asked->method,
                                   .path = asked->path,
                                   .now = clock_wall(),
                                   .actions = asked->actions,
                                   .has_body = asked->has_body},
                         .override = asked->override,
                         .shown_path = asked->path,
                         .excess = asked->excess,
                         .rate_rule = asked->rate_rule,
                         .digest = asked->digest,
                         .client = slice_of(asked->client.text)};
    for (size_t i = 0; i < self->secrets->count; i++)
        made.query.pinned |= secret_is_pinned_to(&self->secrets->items[i], &asked->to);
    made.query.has_password = secret_list_find_password(self->secrets, &asked->to);
    return made;
}

// How the rules and these answers now judge something. The result is valid until either changes.
static decision judge_asked(const question_desk *self, const exception_list *answers,
                            const approval_request *asked) {
    policy_query wanted = policy_query_of(self, asked);
    const policy *rules =
        wanted.client.length ? client_table_find_policy(self->clients, &asked->client) : self->rules->policy;
    return rules ? exceptions_rule(answers, rules, &wanted) : (decision){0}; // which denies
}

decision questions_judge(const question_desk *self, const approval_request *asked) {
    return judge_asked(self, &self->exceptions, asked);
}

bool questions_would_allow(const question_desk *self, const authority *to, bool inspected) {
    for (size_t i = 0; i <= self->clients->count; i++) {
        approval_request asked = {.to = *to};
        if (i)
            asked.client = self->clients->items[i - 1].name;
        rule_decision judged = judge_asked(self, &self->exceptions, &asked).by_rules;
        if (judged.verdict == VERDICT_ASK)
            judged = judge_asked(self, &self->used, &asked).by_rules;
        if (judged.verdict == VERDICT_ALLOW && (judged.inspect || judged.postgres || !inspected))
            return true;
    }
    return false;
}

question *questions_find(const question_desk *self, slice id) {
    LIST_EACH (link, &self->open)
        if (slice_is(id, question_at(link)->id))
            return question_at(link);
    return NULL;
}

json_t *questions_to_json(const question_desk *self) {
    json_t *all = json_array();
    LIST_EACH (link, &self->open)
        json_array_append_new(all, question_to_json(question_at(link), self->session));
    return all;
}

static json_t *event_of(const question_desk *self, const question *open) {
    return json_pack("{ss so}", "type", "question", "question", question_to_json(open, self->session));
}

void questions_greet(question_desk *self, subscriber *newcomer) {
    if (newcomer->is_approver)
        attendance_note_approver(&self->attendance, newcomer->is_person);
    LIST_EACH (link, &self->open)
        subscriber_put(newcomer, event_of(self, question_at(link)));
}

static void announce(question_desk *self, question *open) {
    open->announced_count = open->waiter_count;
    subscribers_announce(self->subscribers, event_of(self, open));
}

void questions_close(question_desk *self, question *open, const char *outcome) {
    subscribers_announce(self->subscribers,
                         json_pack("{ss ss ss}", "type", "closed", "id", open->id, "outcome", outcome));
    list_remove(&open->link);
    self->count--;
    question_free(open);
}

// `open` may be NULL.
static void reply_to(question_desk *self, const question *open, uint64_t waiter, approval_reply reply) {
    if (waiter >= QUESTIONS_OWN_WAITERS) {
        self->on_own_reply(self->own_context, waiter, reply);
        return;
    }
    CLEANUP(buffer_free) buffer fields = {0};
    pack_number(&fields, 8, waiter);
    pack_number(&fields, 1, reply);
    pack_slice(&fields, slice_of(open ? open->id : NULL));
    supervisor_tell(self->workers, waiter, MESSAGE_REPLY, &fields);
}

static void spend_once(question_desk *self, const exception *given, uint64_t waiter) {
    exception used = *given;
    used.until = clock_wall() + MINUTES(1);
    bool noted = exceptions_add(&self->used, &used) == STATUS_OK;
    reply_to(self, NULL, waiter,
             !noted                         ? REPLY_TOO_MANY
             : given->answer == ANSWER_READ ? REPLY_READ_ONCE
                                            : REPLY_ALLOW_ONCE);
}

status questions_answer_once(question_desk *self, const question *open, exception given) {
    bool denies = given.answer == ANSWER_DENY;
    given.id = ++self->last_exception_id;
    given.until = clock_wall() + ONCE_KEPT;
    // A retry must have the same arguments too.
    OWNED(free) char *digest = text_copy(buffer_view(&open->digest));
    if (!digest)
        return failure_memory();
    given.request = open->about_request && *digest ? digest : given.request;
    if (!denies && !open->waiter_count)
        return exceptions_add(&self->unused, &given);
    if (!denies)
        spend_once(self, &given, open->waiters[0]);
    for (size_t i = !denies; i < open->waiter_count; i++)
        reply_to(self, NULL, open->waiters[i], denies ? REPLY_DENY_ONCE : REPLY_AGAIN);
    self->allowance_spent_until = 0; // the owner is keeping up
    return STATUS_OK;
}

status questions_keep_answer(question_desk *self, exception given) {
    given.id = ++self->last_exception_id;
    return exceptions_add(&self->exceptions, &given);
}

status questions_revoke_answer(question_desk *self, slice id, buffer *text) {
    uint64_t number = 0;
    for (size_t i = 0; i < self->exceptions.count && slice_to_number(id, UINT32_MAX, &number); i++) {
        if (self->exceptions.items[i].id != number)
            continue;
        buffer_put_text(text, self->exceptions.items[i].text);
        exceptions_remove(&self->exceptions, (uint32_t)number);
        return STATUS_OK;
    }
    return failure(STATUS_NOT_FOUND, "that answer is no longer in force");
}

// Enforces the limits on new questions. An agent can ask for any number of hosts, and must not be able to
// bury the one question that matters.
static bool make_room(question_desk *self) {
    milliseconds now = clock_steady();
    if (self->allowance_spent_until < now)
        self->allowance_spent_until = now;
    if (self->allowance_spent_until - now > (QUESTION_BURST - 1) * QUESTION_COST)
        return false;
    LIST_EACH (link, &self->open) {
        question *old = question_at(link);
        if (self->count == QUESTIONS_MAX && !old->waiter_count && now - old->last_wanted > QUESTION_PROTECTED)
            questions_close(self, old, "expired");
    }
    if (self->count == QUESTIONS_MAX)
        return false;
    self->allowance_spent_until += QUESTION_COST;
    return true;
}

static question *find_alike(const question_desk *self, const approval_request *asked, bool about_request,
                            slice request) {
    LIST_EACH (link, &self->open) {
        question *open = question_at(link);
        if (authority_equal(&open->to, &asked->to) && strcmp(open->client.text, asked->client.text) == 0 &&
            open->about_request == about_request &&
            (!about_request || (slice_equal(buffer_view(&open->request), request) &&
                                slice_equal(buffer_view(&open->digest), asked->digest))))
            return open;
    }
    return NULL;
}

// An "allow once" that came after its client had given up is used for the client's retry.
static bool serve_retry(question_desk *self, const approval_request *asked) {
    const exception *waiting = judge_asked(self, &self->unused, asked).by;
    if (!waiting)
        return false;
    spend_once(self, waiting, asked->waiter);
    exceptions_remove(&self->unused, waiting->id);
    return true;
}

// Gives a question that one of them waited on, or NULL.
static question *withdraw_range(question_desk *self, uint64_t first, uint64_t last) {
    question *left = NULL;
    LIST_EACH (link, &self->open) {
        question *open = question_at(link);
        size_t kept = 0;
        for (size_t i = 0; i < open->waiter_count; i++)
            if (open->waiters[i] < first || open->waiters[i] > last)
                open->waiters[kept++] = open->waiters[i];
        left = kept < open->waiter_count ? open : left;
        open->waiter_count = kept;
    }
    return left;
}

status questions_ask(question_desk *self, const approval_request *asked) {
    bool asks_again = withdraw_range(self, asked->waiter, asked->waiter);
    decision judged = judge_asked(self, &self->exceptions, asked);
    // If the verdict is no longer to ask, the worker asked under older settings, and the new ones are on
    // their way to it.
    if (judged.by_rules.verdict != VERDICT_ASK || serve_retry(self, asked))
        return STATUS_OK;
    CLEANUP(buffer_free) buffer request = {0};
    policy_query wanted = policy_query_of(self, asked);
    policy_query_put_request(&wanted, &request);
    TRY(buffer_status(&request));
    question *open = find_alike(self, asked, judged.about_request, buffer_view(&request));
    bool is_new = !open;
    if (is_new && make_room(self)) {
        TRY(question_new(asked, self->rules->policy, &judged, buffer_view(&request), &open));
        list_append(&self->open, &open->link);
        self->count++;
    }
    if (!open || open->waiter_count == WAITERS_MAX) {
        reply_to(self, open, asked->waiter, REPLY_TOO_MANY);
        return STATUS_OK;
    }
    open->last_wanted = clock_steady();
    if (is_new || (!open->waiter_count && !asks_again))
        open->waited_on_since = open->last_wanted;
    approval_reply reply = attendance_choose_reply(&self->attendance);
    if (reply == REPLY_HELD)
        open->waiters[open->waiter_count++] = asked->waiter;
    open->was_missed |= reply == REPLY_AWAY;
    reply_to(self, open, asked->waiter, reply);
    if (is_new)
        announce(self, open);
    return STATUS_OK;
}

void questions_withdraw(question_desk *self, uint64_t waiter) {
    question *left = withdraw_range(self, waiter, waiter);
    if (!left)
        return;
    attendance_note_wait(&self->attendance, left->waited_on_since,
                         policy_get_settings(self->rules->policy)->ask_timeout);
    left->was_missed |= self->attendance.is_away;
}

void questions_withdraw_all(question_desk *self, uint64_t serial) {
    withdraw_range(self, serial << 32, serial << 32 | UINT32_MAX);
}

void questions_review(question_desk *self) {
    LIST_EACH (link, &self->open) {
        question *open = question_at(link);
        approval_request asked = question_restate(open);
        decision judged = judge_asked(self, &self->exceptions, &asked);
        const rule *by = judged.by_rules.rule;
        // Close the question if it is settled, or if another rule or scope now asks it. In that case its
        // waiters ask again.
        if (judged.by_rules.verdict != VERDICT_ASK || judged.about_request != open->about_request ||
            !slice_is(slice_of(by ? by->text : NULL), open->ask_rule))
            questions_close(self, open, "settled");
    }
}

bool questions_tend(question_desk *self) {
    LIST_EACH (link, &self->open) {
        question *open = question_at(link);
        if (!open->waiter_count && !open->was_missed && clock_steady() - open->last_wanted > QUESTION_LIFE)
            questions_close(self, open, "expired");
        else if (open->waiter_count != open->announced_count)
            announce(self, open);
    }
    exceptions_prune(&self->unused, clock_wall());
    exceptions_prune(&self->used, clock_wall());
    return exceptions_prune(&self->exceptions, clock_wall());
}

void questions_free(question_desk *self) {
    LIST_EACH (link, &self->open)
        question_free(question_at(link));
    exceptions_free(&self->exceptions);
    exceptions_free(&self->unused);
    exceptions_free(&self->used);
}
