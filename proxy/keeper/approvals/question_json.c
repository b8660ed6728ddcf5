#include "proxy/keeper/approvals/question_json.h"

#include "proxy/keeper/approvals/action_summary.h"
#include "proxy/keeper/approvals/answer_text.h"

static json_t *answers_offered(const question *self) {
    json_t *offers = json_object();
    for (answer each = ANSWER_ALLOW; each > ANSWER_NONE; each--) {
        json_t *extents = json_array();
        for (extent lasting = FOR_ONCE; lasting < FOR_KINDS; lasting++)
            if (!question_objection(self, each, lasting))
                json_array_append_new(extents, json_string(extent_names[lasting]));
        json_object_set_new(offers, answer_names[each], extents);
    }
    return offers;
}

static json_t *objections(const question *self) {
    json_t *all = json_object();
    for (answer each = ANSWER_ALLOW; each > ANSWER_NONE; each--) {
        json_t *reasons = json_object();
        for (extent lasting = FOR_ONCE; lasting < FOR_KINDS; lasting++) {
            const char *reason = question_objection(self, each, lasting);
            if (reason)
                json_object_set_new(reasons, extent_names[lasting], json_string(reason));
        }
        json_object_set_new(all, answer_names[each], reasons);
    }
    return all;
}

static json_t *text_or_null(const buffer *text) {
    return buffer_length(text) ? json_from_slice(buffer_view(text)) : json_null();
}

static json_t *lines_offered(const question *self) {
    json_t *lines = json_object();
    for (answer each = ANSWER_ALLOW; each > ANSWER_NONE; each--) {
        if (question_objection(self, each, FOR_PROJECT))
            continue;
        CLEANUP(buffer_free) buffer line = {0};
        answer_text_write(self, each, NULL, &line);
        if (!line.failed)
            json_object_set_new(lines, answer_names[each], json_from_slice(buffer_view(&line)));
    }
    return lines;
}

json_t *question_to_json(const question *self, const char *session) {
    // A method override is shown beside the method, since the answer applies only with that override.
    slice request = buffer_view(&self->request);
    slice method = self->excess ? buffer_view(&self->method) : slice_cut(&request, ' ');
    CLEANUP(buffer_free) buffer summary = {0};
    action_summary_write(&self->actions, &summary);
    return json_pack(
        "{ss ss ss ss si ss so so so sI so ss sO ss? so so so so so so}", "id", self->id, "session", session,
        "client", client_name_show(&self->client), "host", self->to.host.text, "port", self->to.port, "about",
        self->excess          ? excess_names[self->excess]
        : self->about_request ? "request"
                              : "host",
        "method", method.length ? json_from_slice(method) : json_null(), "path", text_or_null(&self->path),
        "program", program_to_json(&self->program), "waiting", (json_int_t)self->waiter_count, "asked",
        json_from_time(self->asked), "rule", self->ask_rule ? self->ask_rule : "default ask", "warnings",
        self->warnings, "domain", question_domain(self), "offers", answers_offered(self), "actions",
        action_list_to_json(&self->actions), "summary", text_or_null(&summary), "arguments",
        text_or_null(&self->arguments), "lines", lines_offered(self), "objections", objections(self));
}
