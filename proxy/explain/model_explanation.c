#include "proxy/explain/model_explanation.h"

#include "proxy/actions/actions.h"
#include "proxy/model/model_narrowing.h"
#include "proxy/model/model_request.h"

typedef struct {
    const policy *rules;
    const exception_list *answers;
    const action_source *request;
    rule_decision *result;
    buffer *cause;
    model_reader reader;
    model_narrower narrower;
    model_finding finding;
} model_explanation;

static status read_url(const policy *rules, policy_query *wanted, action_reading *out) {
    CLEANUP(action_needs_free) action_needs needs = {0};
    const judge_query *query = &wanted->query;
    TRY(slice_is(query->method, "GET") ? action_needs_find(rules, wanted, &needs) : STATUS_OK);
    action_source source = {query->to, query->method, .path = query->path, .needs = &needs, .is_whole = true};
    return needs.topics ? actions_read(&source, out) : STATUS_OK;
}

static status judge_finding(model_explanation *self) {
    const model_finding *found = &self->finding;
    const action_source *request = self->request;
    bool is_url = found->kind == FINDING_URL, is_settled = false;
    slice text = buffer_view(&found->text), path = is_url ? text : request->path;
    CLEANUP(action_reading_free) action_reading reading = {0};
    policy_query wanted = {{is_url ? &found->to : request->to, is_url ? found->method : request->method, path,
                            .now = clock_wall()},
                           .shown_path = slice_cut(&(slice){path.data, path.length}, '?')};
    TRY(is_url ? read_url(self->rules, &wanted, &reading)
               : action_list_add(&reading.actions, (request_action){ACTION_HOSTED, .name = text}));
    wanted.query.actions = &reading.actions;
    decision given = exceptions_rule(self->answers, self->rules, &wanted);
    if (is_url && given.by_rules.verdict == VERDICT_ALLOW && given.by_rules.checks_module) {
        wanted.excess = EXCESS_MODULE;
        given = exceptions_rule(self->answers, self->rules, &wanted);
        given.by_rules.rule = NULL; // no line of a file
    }
    TRY(is_url ? STATUS_OK
               : model_narrow(&self->narrower, self->rules, &given, found, &self->reader, &is_settled));
    if (is_settled || given.by_rules.verdict >= self->result->verdict)
        return STATUS_OK;
    self->result->verdict = given.by_rules.verdict;
    self->result->rule = given.by_rules.rule;
    buffer_clear(self->cause);
    if (is_url)
        buffer_printf(self->cause, "it would have the model's API reach %s",
                      authority_format(&found->to, 0).text);
    else
        buffer_printf(self->cause, "it has `hosted %.*s`", SLICE_ARGS(text));
    return buffer_status(self->cause);
}

static status judge_all(model_explanation *self) {
    model_plan plan;
    TRY(model_request_plan(self->request, &plan));
    TRY(plan.hosted.length ? model_finding_of_name(plan.hosted, &self->finding) : STATUS_OK);
    TRY(plan.is_read ? model_reader_put(&self->reader, self->request->body) : STATUS_OK);
    for (status result = STATUS_OK; result != STATUS_WAITING;) {
        TRY(self->finding.kind ? judge_finding(self) : STATUS_OK);
        model_finding_free(&self->finding);
        model_reader_take(&self->reader);
        result = model_reader_next(&self->reader, &self->finding);
        TRY(result == STATUS_WAITING ? STATUS_OK : result);
    }
    model_reader_take(&self->reader);
    return model_reader_finish(&self->reader);
}

status model_explanation_judge(const policy *rules, const exception_list *answers,
                               const action_source *request, rule_decision *result, buffer *cause) {
    model_explanation self = {
        rules,  answers, request,
        result, cause,   .reader.holds_tools = policy_get_settings(rules)->limited & LIMITED_MODELS};
    status judged = judge_all(&self);
    model_reader_free(&self.reader);
    model_narrower_free(&self.narrower);
    model_finding_free(&self.finding);
    if (judged != STATUS_INVALID && judged != STATUS_TOO_LARGE)
        return judged;
    *result = (rule_decision){.verdict = VERDICT_DENY};
    buffer_clear(cause);
    buffer_printf(cause, "it is for a model's API, and cannot be read: %s", status_message());
    return buffer_status(cause);
}
