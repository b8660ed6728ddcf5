#include "proxy/keeper/approvals/answers.h"

#include "config/rule_edit.h"
#include "config/warnings.h"
#include "proxy/keeper/state.h"

#define ONCE_KEPT MINUTES(10) // for a retry that may never come

typedef enum { FOR_ONCE, FOR_SESSION, FOR_TIME, FOR_PROJECT, FOR_ALWAYS, FOR_KINDS } extent;

static const char *const extent_names[FOR_KINDS] = {"once", "session", "time", "project", "always"};
static const char *const answer_names[] = {
    [ANSWER_DENY] = "deny", [ANSWER_READ] = "read", [ANSWER_ALLOW] = "allow"};

typedef struct {
    exception exception;
    extent extent;
    slice extent_text, reason;
    buffer text;
} chosen_answer;

static void decision_free(chosen_answer *self) {
    buffer_free(&self->text);
}

const char *answers_domain(const question *open) {
    return open->about_request ? NULL : warnings_safe_domain(&open->to.host);
}

static slice path_without_query(const question *open) {
    slice path = buffer_view(&open->path);
    return slice_cut(&path, '?');
}

static bool can_be_a_rule(const question *open) {
    CLEANUP(scope_free) scope written = {0};
    return scope_set_request(&written, buffer_view(&open->method), buffer_view(&open->override),
                             buffer_view(&open->path)) == STATUS_OK;
}

// NULL if it is offered.
static const char *objection_to(const question *open, answer given, extent lasting) {
    if (given == ANSWER_READ && open->about_request)
        return "the question is about one request, so allow or deny it";
    if (lasting < FOR_PROJECT)
        return NULL;
    if (open->about_upload)
        return "the question is about a rule's upload limit; answer for the session, or change that rule";
    if (given != ANSWER_DENY && open->ask_rule)
        return "an `ask` rule would override the new rule; answer for the session, or change that rule";
    if (open->about_request && !can_be_a_rule(open))
        return "no rule can name exactly this request; answer for the session";
    return NULL;
}

json_t *answers_offered(const question *open) {
    json_t *offers = json_object();
    for (answer each = ANSWER_ALLOW; each > ANSWER_NONE; each--) {
        json_t *extents = json_array();
        for (extent lasting = FOR_ONCE; lasting < FOR_KINDS; lasting++)
            if (!objection_to(open, each, lasting))
                json_array_append_new(extents, json_string(extent_names[lasting]));
        json_object_set_new(offers, answer_names[each], extents);
    }
    return offers;
}

static status read_extent(const json_t *given, chosen_answer *out) {
    const json_t *member = json_object_get(given, "for");
    out->extent_text = member ? json_view(member) : SLICE("session");
    for (out->extent = FOR_ONCE; out->extent < FOR_KINDS; out->extent++)
        if (out->extent != FOR_TIME && slice_is(out->extent_text, extent_names[out->extent]))
            return STATUS_OK;
    milliseconds duration = 0;
    if (clock_parse_duration(out->extent_text, &duration) || duration == 0)
        return failure(STATUS_INVALID,
                       "an answer is for once, session, project, always, or a time such as 1h");
    out->extent = FOR_TIME;
    out->exception.until = clock_wall() + duration;
    return STATUS_OK;
}

static status read_decision(const question *open, const json_t *given, chosen_answer *out) {
    exception *made = &out->exception;
    for (answer each = ANSWER_DENY; each <= ANSWER_ALLOW; each++)
        if (slice_is(json_member_text(given, "verdict"), answer_names[each]))
            made->answer = each;
    if (!made->answer)
        return failure(STATUS_INVALID, "the verdict must be allow, read or deny");
    TRY(read_extent(given, out));
    const char *objection = objection_to(open, made->answer, out->extent);
    if (objection)
        return failure(STATUS_REFUSED, "that answer is not offered: %s", objection);
    out->reason = slice_head(json_member_text(given, "reason"), 500);
    made->to = open->to;
    made->client = open->client;
    made->with_subdomains = json_is_true(json_object_get(given, "domain"));
    if (made->with_subdomains && (!answers_domain(open) || out->extent == FOR_ONCE))
        return failure(STATUS_REFUSED, "that answer is not offered: %s",
                       out->extent == FOR_ONCE ? "a whole domain cannot be answered for once"
                                               : "it is not safe to cover this host's whole domain");
    return made->with_subdomains ? host_parse(slice_of(answers_domain(open)), &made->to.host) : STATUS_OK;
}

// The line that `project` and `always` write, and how the others are shown.
static status word_decision(question *open, chosen_answer *self) {
    exception *made = &self->exception;
    authority_text named = authority_format(&made->to, 0);
    buffer_printf(&self->text, "%s %s", made->answer == ANSWER_DENY ? "deny" : "allow", named.text);
    if (made->with_subdomains)
        buffer_printf(&self->text, " *.%s", named.text);
    if (made->answer == ANSWER_READ)
        buffer_put_text(&self->text, " methods=GET,HEAD");
    if (open->about_upload)
        buffer_put_text(&self->text, " past its upload limit");
    else if (open->about_request)
        buffer_printf(&self->text, " methods=%s path=%.*s", buffer_text(&open->method),
                      SLICE_ARGS(path_without_query(open)));
    made->text = (char *)buffer_text(&self->text);
    made->request = (char *)(open->about_request ? buffer_text(&open->request) : "");
    return buffer_status(&self->text);
}

void answers_use_once(keeper *self, const exception *given, uint64_t waiter) {
    exception used = *given;
    used.until = clock_wall() + MINUTES(1);
    bool noted = exceptions_add(&self->desk.used, &used) == STATUS_OK;
    questions_reply(self, NULL, waiter,
                    !noted                         ? REPLY_TOO_MANY
                    : given->answer == ANSWER_READ ? REPLY_READ_ONCE
                                                   : REPLY_ALLOW_ONCE);
}

// Allowing once serves the first in line. Denying once turns away all who wait now.
static status apply_once(keeper *self, const question *open, exception *given) {
    bool denies = given->answer == ANSWER_DENY;
    given->until = clock_wall() + ONCE_KEPT;
    if (!denies && !open->waiter_count)
        return exceptions_add(&self->desk.unused, given);
    if (!denies)
        answers_use_once(self, given, open->waiters[0]);
    for (size_t i = !denies; i < open->waiter_count; i++)
        questions_reply(self, NULL, open->waiters[i], denies ? REPLY_DENY_ONCE : REPLY_AGAIN);
    self->desk.allowance_spent_until = 0; // the owner is keeping up
    return STATUS_OK;
}

static status write_rule(const keeper *self, const chosen_answer *made) {
    OWNED(free) char *reason = text_copy(made->reason);
    home where = *self->home;
    const file_path *file = made->extent == FOR_PROJECT ? &where.project_rules : &where.rules;
    if (made->exception.client.text[0]) {
        TRY(home_choose_client(&where, made->exception.client.text));
        file = &where.client_rules;
    }
    return rule_edit_add(&where, file->text, buffer_view(&made->text), reason, &(bool){false});
}

static void record(keeper *self, const question *open, const chosen_answer *made, const json_t *given) {
    audit_event(self->audit, "answer",
                json_pack("{ss ss si so so ss so so so so}", "question", open->id, "host", open->to.host.text,
                          "port", open->to.port, "method", json_from_slice(buffer_view(&open->method)),
                          "path", json_from_slice(buffer_view(&open->path)), "answer",
                          answer_names[made->exception.answer], "for", json_from_slice(made->extent_text),
                          "rule", json_from_slice(buffer_view(&made->text)), "reason",
                          json_from_slice(made->reason), "by",
                          json_from_slice(slice_head(json_member_text(given, "by"), 64))));
    keeper_flush_log(self);
}

status answers_take(keeper *self, slice id, const json_t *given, json_t **reply) {
    question *open = questions_find(self, id);
    if (!open)
        return failure(STATUS_NOT_FOUND, "that question is gone: it has been answered, or has expired");
    CLEANUP(decision_free) chosen_answer made = {.exception.id = ++self->desk.last_exception_id};
    TRY(read_decision(open, given, &made));
    TRY(word_decision(open, &made));
    const char *outcome = answer_names[made.exception.answer];
    OWNED(json_decref)
    json_t *result =
        json_pack("{so ss so so}", "question", question_to_json(self, open), "verdict", outcome, "for",
                  json_from_slice(made.extent_text), "rule", json_from_slice(buffer_view(&made.text)));
    if (!result)
        return failure_memory();
    if (made.extent == FOR_ONCE)
        TRY(apply_once(self, open, &made.exception));
    else
        TRY(made.extent >= FOR_PROJECT ? write_rule(self, &made)
                                       : exceptions_add(&self->desk.exceptions, &made.exception));
    record(self, open, &made, given);
    questions_close(self, open, outcome);
    if (made.extent >= FOR_PROJECT)
        reload_now(self);
    else if (made.extent != FOR_ONCE)
        reload_publish(self);
    *reply = TAKE(result);
    return STATUS_OK;
}
