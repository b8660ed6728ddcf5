#include "proxy/worker/stages/stage_guard.h"

#include "proxy/filter/redact/body_filter.h"
#include "proxy/worker/access/budget.h"
#include "proxy/worker/access/remedy.h"
#include "proxy/worker/stages/stall.h"

typedef struct {
    guard_scanner scanner;
    body_filter *filter; // NULL if the body needs none
    stall stall;
    bool has_checked_head;
    bool is_guarded; // there was a guard when the body began
} guard_state;

// A long request or a WebSocket is checked against the guard lines now in force.
static guard_scanner *renew_scanner(guard_scanner *scanner, stage_context *context) {
    const access_state *access = &context->access;
    *scanner =
        (guard_scanner){access->snapshot->guard, access->decision.by_rules.mask, .notes = &context->notes};
    return scanner;
}

static status conclude(const guard_scanner *scanner, const stage_context *context, status result,
                       refusal *why) {
    if (result == STATUS_INVALID && context->upgraded)
        return refusal_set(why, REASON_MALFORMED_REQUEST, "%s", status_message());
    status refused = guard_scanner_refuse(scanner, result, why);
    // A secret's value causes a refusal only in a compressed body. Suggest `mask`, under which such a body is
    // sent decoded, with the value replaced.
    return result == STATUS_REFUSED && why->reason == REASON_UNREADABLE_REQUEST
               ? remedy_suggest_option(&context->access, ADVISE_MASK, why)
               : refused;
}

static uint64_t size_of(const http_head *head) {
    uint64_t size = head->method.length + head->authority.length + head->path.length;
    for (size_t i = 0; i < head->field_count; i++)
        size += head->fields[i].name.length + head->fields[i].value.length;
    return size;
}

static status check_fields(void *state, stage_context *context, http_head *head, refusal *why) {
    guard_scanner *scanner = renew_scanner(&((guard_state *)state)->scanner, context);
    TRY(budget_take(&context->access, size_of(head), why));
    return conclude(scanner, context, guard_scanner_sweep_head(scanner, head), why);
}

static status admit(void *state, stage_context *context, refusal *why) {
    guard_state *self = state;
    TRY(self->has_checked_head ? STATUS_OK : check_fields(self, context, &context->request, why));
    self->has_checked_head = true;
    return STATUS_OK;
}

status stage_guard_check_body(stage_context *context, buffer *body, refusal *why) {
    TRY(budget_take(&context->access, buffer_length(body), why));
    return stage_guard_sweep_body(context, body, why);
}

status stage_guard_sweep_body(stage_context *context, buffer *body, refusal *why) {
    guard_scanner scanner;
    renew_scanner(&scanner, context);
    return conclude(&scanner, context,
                    guard_scanner_sweep_body(&scanner, buffer_edit(body), buffer_length(body)), why);
}

static status open_body(void *state, stage_context *context, refusal *why) {
    guard_state *self = state;
    const credentials *secrets = context->snapshot->credentials;
    guard_scanner *scanner = renew_scanner(&self->scanner, context);
    body_filter_free(TAKE(self->filter));
    self->is_guarded = scanner->guard->is_on;
    status result = context->upgraded
                        ? body_filter_for_frames(secrets, scanner, &self->filter)
                        : body_filter_for_request(secrets, scanner, &context->request, &self->filter);
    return conclude(scanner, context, result, why);
}

static status take_data(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    guard_state *self = state;
    guard_scanner *scanner = renew_scanner(&self->scanner, context);
    uint64_t room = 0;
    if (piece->in.length) {
        stall_end(&self->stall);
        if (scanner->guard->is_on && !self->is_guarded)
            return refusal_set(why, REASON_REVOKED, "it began before there was a guard: send it again");
        TRY(budget_room(&context->access, 1, &room, why));
    }
    slice offered = piece->out = slice_head(piece->in, room), rest = self->filter ? offered : SLICE("");
    if (self->filter)
        TRY(conclude(scanner, context, body_filter_next(self->filter, &rest, &piece->out), why));
    piece->has_more = self->filter && piece->out.length && !rest.length;
    budget_spend(&context->access, slice_take(&piece->in, offered.length - rest.length).length);
    return STATUS_OK;
}

// Releases held bytes when the client pauses, since it may be waiting for the origin to answer them.
static status pause_body(void *state, stage_context *context, slice *out, refusal *why) {
    guard_state *self = state;
    // A pause costs the guard a search, and a body of a stated length is seldom waiting for an answer.
    bool is_sized = context->request.length != HTTP_NO_LENGTH && !context->upgraded;
    if (!self->filter ||
        (self->is_guarded && is_sized && !stall_has_lasted(&self->stall, &context->access, STALL_GAP)))
        return STATUS_WAITING;
    guard_scanner *scanner = renew_scanner(&self->scanner, context);
    TRY(conclude(scanner, context, body_filter_pause(self->filter, out), why));
    if (out->length)
        return STATUS_OK;
    stall_report_later(&self->stall, &context->access, true, body_filter_awaited(self->filter));
    return STATUS_WAITING;
}

static status end_body(void *state, stage_context *context, slice *out, refusal *why) {
    guard_state *self = state;
    guard_scanner *scanner = renew_scanner(&self->scanner, context);
    stall_end(&self->stall);
    return self->filter ? conclude(scanner, context, body_filter_finish(self->filter, out), why) : STATUS_OK;
}

static void weigh(const void *state, stage_usage *usage) {
    const guard_state *self = state;
    usage->request_window += body_filter_window(self->filter);
    usage->held_back += self->stall.held;
}

static void rest(void *state) {
    if (memory_is_short())
        body_filter_shrink(((guard_state *)state)->filter);
}

static void release(void *state, stage_context *context) {
    (void)context;
    guard_state *self = state;
    stall_end(&self->stall);
    body_filter_free(self->filter);
}

const stage stage_guard = {
    sizeof(guard_state),
    .admit = admit,
    .open = open_body,
    .request = {.data = take_data, .pause = pause_body, .end = end_body, .trailers = check_fields},
    .weigh = weigh,
    .rest = rest,
    .free = release,
};
