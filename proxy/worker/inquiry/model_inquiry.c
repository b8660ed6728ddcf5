#include "proxy/worker/inquiry/model_inquiry.h"

#include "proxy/filter/guard/guard_scanner.h"
#include "proxy/worker/access/own_credentials.h"
#include "proxy/worker/access/rate.h"

enum { REMEMBERED_MAX = 16 << 10 };

status model_inquiry_refuse_unread(status result, refusal *why) {
    if (result != STATUS_INVALID && result != STATUS_TOO_LARGE)
        return result;
    return refusal_set(why, REASON_UNREADABLE_REQUEST,
                       "it is for a model's API, and stile cannot tell what it would have that reach: %s",
                       status_message());
}

static void put_line(const model_finding *found, buffer *out) {
    if (found->kind == FINDING_URL)
        buffer_printf(out, "%.*s %s", SLICE_ARGS(found->method), authority_format(&found->to, 0).text);
    buffer_put(out, buffer_view(&found->text));
}

// What the API would send is not known, so a URL that it sends to matches no `allow` about actions.
static status describe_url(model_inquiry *self, const access_state *asker) {
    access_state *access = &self->access;
    access->to = self->finding.to;
    access->method = self->finding.method;
    access->path = buffer_view(&self->finding.text);
    CLEANUP(buffer_free) buffer concealed = {0};
    outbound_describe_path(guard_scanner_conceal(asker->snapshot->guard, access->path, &concealed),
                           &self->shown_path);
    access->record.path = buffer_view(&self->shown_path);
    CLEANUP(action_needs_free) action_needs needs = {0};
    TRY(slice_is(access->method, "GET") ? inquiry_find_needs(access, &needs) : STATUS_OK);
    inquiry_renew(&self->inquiry, access, &needs);
    action_source source = {&access->to, access->method, .path = access->path, .needs = &self->inquiry.needs,
                            .is_whole = true};
    TRY(self->inquiry.needs.topics ? inquiry_read(&self->inquiry, access, source) : STATUS_OK);
    self->inquiry.reading.actions.through = host_view(&asker->to.host);
    return buffer_status(&self->shown_path);
}

static status describe_hosted(model_inquiry *self, const access_state *asker) {
    access_state *access = &self->access;
    access->to = asker->to;
    access->method = asker->method;
    access->override = asker->override;
    access->path = asker->path;
    access->record.path = asker->record.path;
    return action_list_add(&self->inquiry.reading.actions,
                           (request_action){ACTION_HOSTED, .name = buffer_view(&self->finding.text)});
}

static status begin(model_inquiry *self, const access_state *asker) {
    access_begin(&self->access, asker->worker, asker->task, TRAFFIC_REQUEST);
    self->is_judging = true;
    self->access.who = asker->who;
    TRY(self->finding.kind == FINDING_URL ? describe_url(self, asker) : describe_hosted(self, asker));
    self->access.actions = &self->inquiry.reading.actions;
    return STATUS_OK;
}

static void end(model_inquiry *self) {
    if (self->is_judging)
        access_drop(&self->access);
    self->is_judging = self->is_counted = false;
    self->reads = (reads_progress){0};
    inquiry_free(&self->inquiry);
    model_finding_free(&self->finding);
    buffer_free(&self->shown_path);
}

static status settle_hosted(model_inquiry *self, const snapshot *latest, bool *is_settled) {
    policy_query wanted = access_query_under(&self->access, latest);
    decision given = exceptions_rule(&latest->exceptions, latest->policy, &wanted);
    return model_narrow(&self->narrower, latest->policy, &given, &self->finding, &self->reader, is_settled);
}

// The cause is about the URL, and the client must learn that its request to the API was refused for it.
static void blame_url(const model_finding *found, refusal *why) {
    refusal about_url = *why;
    refusal_set(why, about_url.reason, "it would have the model's API reach %s: %s",
                about_url.reason == REASON_GUARDED ? "a URL" : authority_format(&found->to, 0).text,
                about_url.cause);
    refusal_set_fix(why, "%s", about_url.fix);
    why->may_change = about_url.may_change;
}

static status apply_limits(model_inquiry *self, refusal *why) {
    TRY(self->is_counted ? STATUS_OK : rate_take(&self->access, why));
    self->is_counted = true;
    http_head request = {.method = self->access.method, .path = self->access.path};
    TRY(reads_admit(&self->reads, &self->access, &request, 0, why));
    return own_credentials_check(&self->access, &request, &(issuer){0}, why);
}

static status get_verdict(model_inquiry *self, refusal *why) {
    status result = access_admit(&self->access, why);
    if (!result && self->finding.kind == FINDING_URL)
        result = apply_limits(self, why);
    if (result == STATUS_WAITING)
        return result;
    refusal_complete(why, result);
    access_end(&self->access, result ? why : NULL);
    if (result && self->finding.kind == FINDING_URL)
        blame_url(&self->finding, why);
    return result ? STATUS_REFUSED : STATUS_OK;
}

status model_inquiry_judge(model_inquiry *self, const access_state *asker, refusal *why) {
    if (!self->finding.kind)
        return STATUS_OK;
    CLEANUP(buffer_free) buffer line = {0};
    put_line(&self->finding, &line);
    TRY(buffer_status(&line));
    bool is_settled = action_words_have(buffer_view(&self->allowed), '\n', buffer_view(&line));
    if (!is_settled && !self->is_judging) {
        TRY(begin(self, asker));
        TRY(self->finding.kind == FINDING_URL ? STATUS_OK
                                              : settle_hosted(self, asker->snapshot, &is_settled));
    }
    TRY(is_settled ? STATUS_OK : get_verdict(self, why));
    if (!is_settled && buffer_length(&self->allowed) < REMEMBERED_MAX)
        buffer_printf(&self->allowed, "%s\n", buffer_text(&line));
    end(self);
    return STATUS_OK;
}

status model_inquiry_step(model_inquiry *self, const access_state *asker, bool *is_drained, refusal *why) {
    status result = self->finding.kind ? STATUS_OK : model_reader_next(&self->reader, &self->finding);
    *is_drained = result == STATUS_WAITING;
    if (result)
        return *is_drained ? STATUS_OK : model_inquiry_refuse_unread(result, why);
    return model_inquiry_judge(self, asker, why);
}

void model_inquiry_free(model_inquiry *self) {
    refusal why;
    refusal_set(&why, REASON_CLIENT_CLOSED, "the request to the model's API ended before this was answered");
    if (self->is_judging)
        access_end(&self->access, &why);
    end(self);
    model_reader_free(&self->reader);
    model_narrower_free(&self->narrower);
    buffer_free(&self->allowed);
}
