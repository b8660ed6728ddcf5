#include "proxy/keeper/approvals/question.h"

#include "base/random.h"
#include "config/warnings.h"
#include "proxy/policy/rule_line.h"

const char *const extent_names[FOR_KINDS] = {"once", "session", "time", "project", "always"};
const char *const answer_names[ANSWER_ALLOW + 1] = {
    [ANSWER_DENY] = "deny", [ANSWER_READ] = "read", [ANSWER_ALLOW] = "allow"};

void question_free(question *self) {
    buffer_free(&self->method);
    buffer_free(&self->override);
    buffer_free(&self->path);
    buffer_free(&self->request);
    buffer_free(&self->digest);
    buffer_free(&self->arguments);
    action_list_free(&self->actions);
    free(self->ask_rule);
    json_decref(self->warnings);
    free(self);
}
DEFINE_OWNED(question, question_free)

static status copy_actions(const action_list *given, action_list *out) {
    CLEANUP(buffer_free) buffer packed = {0};
    action_list_pack(given, &packed);
    TRY(buffer_status(&packed));
    return action_list_unpack(buffer_view(&packed), out);
}

static json_t *find_warnings(const approval_request *asked, const policy *rules, const rule *by) {
    policy_query wanted = {{.method = asked->method, .path = asked->path, .has_body = asked->has_body},
                           .excess = asked->excess};
    if (asked->excess == EXCESS_SIGNATURE)
        return json_array();
    return asked->excess ? warnings_of_excess(&wanted, by)
                         : warnings_about_request(rules, &asked->to.host, &wanted.query);
}

status question_new(const approval_request *asked, const policy *rules, const decision *judged, slice request,
                    question **out) {
    OWNED(question_free) question *made = calloc(1, sizeof *made);
    if (!made)
        return failure_memory();
    random_text(made->id, QUESTION_ID_LENGTH, SLICE("abcdefghjkmnpqrstuvwxyz"));
    made->to = asked->to;
    made->client = asked->client;
    made->about_request = judged->about_request;
    made->excess = asked->excess;
    made->has_body = asked->has_body;
    buffer_put(&made->method, asked->method);
    buffer_put(&made->override, asked->override);
    buffer_put(&made->path, asked->path);
    buffer_put(&made->request, request);
    buffer_put(&made->digest, asked->digest);
    buffer_put(&made->arguments, asked->arguments);
    made->has_actions = asked->actions != NULL;
    TRY(asked->actions ? copy_actions(asked->actions, &made->actions) : STATUS_OK);
    made->asked = clock_wall();
    made->program = asked->program ? program_describe(asked->program) : program_holding(asked->socket_inode);
    const rule *by = judged->by_rules.rule;
    made->warnings = find_warnings(asked, rules, by);
    made->is_postgres = !asked->method.length && !asked->excess &&
                        (judged->by_rules.postgres || judged->by_rules.could_be_postgres);
    TRY(made->is_postgres ? warnings_add_postgres(made->warnings) : STATUS_OK);
    made->ask_rule = by ? text_copy(slice_of(by->text)) : NULL;
    if (made->method.failed || made->override.failed || made->path.failed || made->request.failed ||
        made->digest.failed || made->arguments.failed || !made->warnings || (by && !made->ask_rule))
        return failure_memory();
    *out = TAKE(made);
    return STATUS_OK;
}

const char *question_domain(const question *self) {
    return self->about_request ? NULL : warnings_safe_domain(&self->to.host);
}

approval_request question_restate(const question *self) {
    return (approval_request){.to = self->to,
                              .method = buffer_view(&self->method),
                              .override = buffer_view(&self->override),
                              .path = buffer_view(&self->path),
                              .excess = self->excess,
                              .client = self->client,
                              .rate_rule = slice_of(self->excess == EXCESS_RATE ? self->ask_rule : NULL),
                              .digest = buffer_view(&self->digest),
                              .actions = self->has_actions ? &self->actions : NULL,
                              .has_body = self->has_body};
}

status question_name_exactly(const question *self, rule *out) {
    approval_request asked = question_restate(self);
    policy_query query = {.query = {.method = asked.method, .path = asked.path, .actions = asked.actions},
                          .override = asked.override};
    return policy_query_name_exactly(&query, out);
}

const char *question_objection(const question *self, answer given, extent lasting) {
    if (given == ANSWER_READ && self->is_postgres)
        return "stile does not read queries, so it cannot hold a database to reading; allow or deny it";
    if (given == ANSWER_READ && self->about_request)
        return "the question is about one request, so allow or deny it";
    for (size_t i = 0; i < self->actions.count; i++)
        if (given == ANSWER_ALLOW && lasting != FOR_ONCE && self->about_request && !self->excess &&
            action_is_vague(&self->actions.items[i], &self->actions))
            return "stile cannot tell all that the request does, so a longer answer could cover anything; "
                   "answer for once";
    if (self->excess == EXCESS_SIGNATURE && lasting != FOR_ONCE)
        return "the rules ask about each signature; answer for once, or change that line";
    if (self->excess == EXCESS_LOGIN &&
        (given == ANSWER_ALLOW ? lasting != FOR_SESSION : lasting >= FOR_PROJECT))
        return "the question is about one login; answer for the session";
    if (lasting < FOR_PROJECT)
        return NULL;
    if (self->excess == EXCESS_RATE)
        return "the question is about a rule's rate; answer for the session, or change that rule";
    if (self->excess == EXCESS_MODULE)
        return "the question is about a module's host; answer for the session, or write a rule for that host";
    if (self->excess == EXCESS_READING)
        return "the question is about `limit reads`; answer for the session, or allow more than reading "
               "there";
    if (self->excess)
        return "the question is about a rule's upload limit; answer for the session, or change that rule";
    if (given != ANSWER_DENY && self->ask_rule)
        return "an `ask` rule would override the new rule; answer for the session, or change that rule";
    CLEANUP(rule_free) rule written = {0};
    if (self->about_request && question_name_exactly(self, &written))
        return "no rule can name exactly this request; answer for the session";
    return NULL;
}
