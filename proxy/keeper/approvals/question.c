#include "proxy/keeper/approvals/question.h"

#include "base/random.h"
#include "config/warnings.h"

const char *const extent_names[FOR_KINDS] = {"once", "session", "time", "project", "always"};
const char *const answer_names[ANSWER_ALLOW + 1] = {
    [ANSWER_DENY] = "deny", [ANSWER_READ] = "read", [ANSWER_ALLOW] = "allow"};

void question_free(question *self) {
    buffer_free(&self->method);
    buffer_free(&self->override);
    buffer_free(&self->path);
    buffer_free(&self->request);
    free(self->ask_rule);
    json_decref(self->warnings);
    free(self);
}
DEFINE_OWNED(question, question_free)

status question_new(const approval_request *asked, const policy *rules, const decision *judged, slice request,
                    question **out) {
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
    made->program = program_holding(asked->socket_inode);
    const rule *by = judged->by_rules.rule;
    made->warnings = asked->upload ? warnings_of_upload(by) : warnings_about(rules, &asked->to.host);
    made->ask_rule = by ? text_copy(slice_of(by->text)) : NULL;
    if (made->method.failed || made->override.failed || made->path.failed || made->request.failed ||
        !made->warnings || (by && !made->ask_rule))
        return failure_memory();
    *out = TAKE(made);
    return STATUS_OK;
}

const char *question_domain(const question *self) {
    return self->about_request ? NULL : warnings_safe_domain(&self->to.host);
}

static bool can_be_a_rule(const question *self) {
    CLEANUP(scope_free) scope written = {0};
    return scope_set_request(&written, buffer_view(&self->method), buffer_view(&self->override),
                             buffer_view(&self->path)) == STATUS_OK;
}

const char *question_objection(const question *self, answer given, extent lasting) {
    if (given == ANSWER_READ && self->about_request)
        return "the question is about one request, so allow or deny it";
    if (lasting < FOR_PROJECT)
        return NULL;
    if (self->about_upload)
        return "the question is about a rule's upload limit; answer for the session, or change that rule";
    if (given != ANSWER_DENY && self->ask_rule)
        return "an `ask` rule would override the new rule; answer for the session, or change that rule";
    if (self->about_request && !can_be_a_rule(self))
        return "no rule can name exactly this request; answer for the session";
    return NULL;
}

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

static json_t *text_or_null(const buffer *text) {
    return buffer_length(text) ? json_from_slice(buffer_view(text)) : json_null();
}

json_t *question_to_json(const question *self, const char *session) {
    // A method override is shown beside the method, since the answer applies only with that override.
    slice request = buffer_view(&self->request);
    slice method = self->about_upload ? buffer_view(&self->method) : slice_cut(&request, ' ');
    return json_pack(
        "{ss ss ss ss si ss so so so sI so ss sO ss? so}", "id", self->id, "session", session, "client",
        client_name_show(&self->client), "host", self->to.host.text, "port", self->to.port, "about",
        self->about_upload    ? "upload"
        : self->about_request ? "request"
                              : "host",
        "method", method.length ? json_from_slice(method) : json_null(), "path", text_or_null(&self->path),
        "program", program_to_json(&self->program), "waiting", (json_int_t)self->waiter_count, "asked",
        json_from_time(self->asked), "rule", self->ask_rule ? self->ask_rule : "default ask", "warnings",
        self->warnings, "domain", question_domain(self), "offers", answers_offered(self));
}
