#include "proxy/keeper/approvals/answers.h"

#include "config/rule_edit.h"
#include "proxy/keeper/approvals/answer_text.h"
#include "proxy/keeper/approvals/question_json.h"

#define LOGIN_CONSENT MINUTES(15) // as long as a device code lasts

typedef struct {
    exception exception;
    extent extent;
    slice extent_text, reason;
    buffer text;
} chosen_answer;

static void chosen_answer_free(chosen_answer *self) {
    buffer_free(&self->text);
}

static status read_extent(const question *open, const json_t *given, chosen_answer *out) {
    const json_t *member = json_object_get(given, "for");
    out->extent_text =
        member ? json_view(member)
               : slice_of(extent_names[open->excess == EXCESS_SIGNATURE ? FOR_ONCE : FOR_SESSION]);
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

static status read_answer(const question *open, const json_t *given, chosen_answer *out) {
    exception *made = &out->exception;
    for (answer each = ANSWER_DENY; each <= ANSWER_ALLOW; each++)
        if (slice_is(json_member_text(given, "verdict"), answer_names[each]))
            made->answer = each;
    if (!made->answer)
        return failure(STATUS_INVALID, "the verdict must be allow, read or deny");
    TRY(read_extent(open, given, out));
    const char *objection = question_objection(open, made->answer, out->extent);
    if (objection)
        return failure(STATUS_REFUSED, "that answer is not offered: %s", objection);
    if (open->excess == EXCESS_LOGIN && made->answer == ANSWER_ALLOW)
        made->until = clock_wall() + LOGIN_CONSENT;
    out->reason = slice_head(json_member_text(given, "reason"), 500);
    made->to = open->to;
    made->client = open->client;
    made->with_subdomains = json_is_true(json_object_get(given, "domain"));
    if (made->with_subdomains && (!question_domain(open) || out->extent == FOR_ONCE))
        return failure(STATUS_REFUSED, "that answer is not offered: %s",
                       out->extent == FOR_ONCE ? "a whole domain cannot be answered for once"
                                               : "it is not safe to cover this host's whole domain");
    return made->with_subdomains ? host_parse(slice_of(question_domain(open)), &made->to.host) : STATUS_OK;
}

static status word_answer(question *open, chosen_answer *self) {
    exception *made = &self->exception;
    answer_text_write(open, made->answer, made->with_subdomains ? &made->to.host : NULL, &self->text);
    made->text = (char *)buffer_text(&self->text);
    made->request = (char *)(open->about_request ? buffer_text(&open->request) : "");
    return buffer_status(&self->text);
}

static status write_rule(home where, const chosen_answer *made) {
    OWNED(free) char *reason = text_copy(made->reason);
    const file_path *file = made->extent == FOR_PROJECT ? &where.project_rules : &where.rules;
    if (made->exception.client.text[0]) {
        TRY(home_choose_client(&where, made->exception.client.text));
        file = &where.client_rules;
    }
    return rule_edit_add(&where, file->text, buffer_view(&made->text), reason, &(bool){false});
}

static void record(proxy_health *health, const question *open, const chosen_answer *made,
                   const json_t *given) {
    audit_event(health->log, "answer",
                json_pack("{ss ss si so so ss so so so so}", "question", open->id, "host", open->to.host.text,
                          "port", open->to.port, "method", json_from_slice(buffer_view(&open->method)),
                          "path", json_from_slice(buffer_view(&open->path)), "answer",
                          answer_names[made->exception.answer], "for", json_from_slice(made->extent_text),
                          "rule", json_from_slice(buffer_view(&made->text)), "reason",
                          json_from_slice(made->reason), "by",
                          json_from_slice(slice_head(json_member_text(given, "by"), 64))));
    health_flush_log(health, false);
}

status answers_take(answer_context on, slice id, const json_t *given, json_t **reply) {
    question *open = questions_find(on.desk, id);
    if (!open)
        return failure(STATUS_NOT_FOUND, "that question is gone: it has been answered, or has expired");
    attendance_note_owner(&on.desk->attendance);
    CLEANUP(chosen_answer_free) chosen_answer made = {0};
    TRY(read_answer(open, given, &made));
    TRY(word_answer(open, &made));
    const char *outcome = answer_names[made.exception.answer];
    OWNED(json_decref)
    json_t *result =
        json_pack("{so ss so so}", "question", question_to_json(open, on.desk->session), "verdict", outcome,
                  "for", json_from_slice(made.extent_text), "rule", json_from_slice(buffer_view(&made.text)));
    if (!result)
        return failure_memory();
    if (made.extent == FOR_ONCE)
        TRY(questions_answer_once(on.desk, open, made.exception));
    else
        TRY(made.extent >= FOR_PROJECT ? write_rule(*on.home, &made)
                                       : questions_keep_answer(on.desk, made.exception));
    record(on.health, open, &made, given);
    questions_close(on.desk, open, outcome);
    if (made.extent >= FOR_PROJECT)
        reloader_reload_now(on.reloader);
    else if (made.extent != FOR_ONCE)
        reloader_publish(on.reloader);
    *reply = TAKE(result);
    return STATUS_OK;
}
