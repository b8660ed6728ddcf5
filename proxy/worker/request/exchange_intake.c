// All that a client sends comes in through here: it is counted, cleared of the vault's values and shown to
// the guard, before any secret is swapped in.
#include "proxy/worker/access/budget.h"
#include "proxy/worker/access/remedy.h"
#include "proxy/worker/request/exchange_state.h"

void exchange_publish_notes(exchange *self) {
    traffic *record = &self->access.record;
    record->found = buffer_view(&self->notes.found);
    record->guarded = buffer_view(&self->notes.guarded);
    // A secret counts as used only once there is an origin to send it to.
    if (self->origin || record->secrets.length)
        record->secrets = buffer_view(&self->notes.used);
}

// A long request or a WebSocket is held to the guard of today.
static guard_scanner *look_out(exchange *self) {
    self->scanner = (guard_scanner){self->access.snapshot->guard, self->access.decision.by_rules.mask,
                                    .notes = &self->notes};
    return &self->scanner;
}

static status conclude(exchange *self, status result, refusal *why) {
    exchange_publish_notes(self);
    if (result == STATUS_INVALID && self->upgraded)
        return refusal_set(why, REASON_MALFORMED_REQUEST, "%s", status_message());
    status refused = guard_scanner_refuse(&self->scanner, result, why);
    // Only a compressed body fails over a value, and under `mask` that is sent decoded.
    return result == STATUS_REFUSED && why->reason == REASON_UNREADABLE_REQUEST
               ? remedy_suggest_option(&self->access, ADVISE_MASK, why)
               : refused;
}

static uint64_t size_of(const http_head *head) {
    uint64_t size = head->method.length + head->authority.length + head->path.length;
    for (size_t i = 0; i < head->field_count; i++)
        size += head->fields[i].name.length + head->fields[i].value.length;
    return size;
}

status exchange_take_head(exchange *self, http_head *head, refusal *why) {
    TRY(budget_take(&self->access, size_of(head), why));
    return conclude(self, guard_scanner_sweep_head(look_out(self), head), why);
}

status exchange_take_whole_body(exchange *self, buffer *body, refusal *why) {
    TRY(budget_take(&self->access, buffer_length(body), why));
    return conclude(self, guard_scanner_sweep_body(look_out(self), buffer_edit(body), buffer_length(body)),
                    why);
}

status exchange_open_intake(exchange *self, refusal *why) {
    const credentials *secrets = self->snapshot->credentials;
    body_filter_free(TAKE(self->intake));
    self->is_guarded = look_out(self)->guard->is_on;
    return conclude(self,
                    self->upgraded
                        ? body_filter_for_frames(secrets, &self->scanner, &self->intake)
                        : body_filter_for_request(secrets, &self->scanner, &self->request, &self->intake),
                    why);
}

static status filter(exchange *self, slice offered, slice *out, refusal *why) {
    slice rest = self->intake ? offered : SLICE("");
    *out = offered;
    if (self->intake)
        TRY(conclude(self, body_filter_next(self->intake, &rest, out), why));
    self->intake_has_more = self->intake && out->length && !rest.length;
    self->taken = offered.length - rest.length;
    budget_spend(&self->access, self->taken);
    return STATUS_OK;
}

// The client may send no more until the origin has answered what it has sent.
static status pause_intake(exchange *self, stream_event *out, refusal *why) {
    // A pause costs the guard a search, and a body of a stated length is seldom waiting for an answer.
    bool is_sized = self->request.length != HTTP_NO_LENGTH && !self->upgraded;
    if (self->is_guarded && is_sized && !stall_has_lasted(&self->upload_stall, &self->access, STALL_GAP))
        return STATUS_WAITING;
    *out = (stream_event){.kind = EVENT_DATA};
    TRY(conclude(self, body_filter_pause(self->intake, &out->data), why));
    if (out->data.length)
        return STATUS_OK;
    stall_report_later(&self->upload_stall, &self->access, true, body_filter_awaited(self->intake));
    return STATUS_WAITING;
}

status exchange_peek_request(exchange *self, stream_event *out, refusal *why) {
    look_out(self);
    *out = (stream_event){.kind = EVENT_DATA};
    if (self->intake_has_more)
        return filter(self, SLICE(""), &out->data, why);
    status result = self->client->methods->peek(self->client, out, why);
    if (result == STATUS_WAITING && self->intake)
        return pause_intake(self, out, why);
    TRY(result);
    stall_end(&self->upload_stall);
    if (out->kind == EVENT_DATA) {
        if (self->scanner.guard->is_on && !self->is_guarded)
            return refusal_set(why, REASON_REVOKED, "it began before there was a guard: send it again");
        uint64_t room = 0;
        TRY(budget_room(&self->access, 1, &room, why));
        return filter(self, slice_head(out->data, room), &out->data, why);
    }
    out->data = SLICE("");
    if (self->intake)
        TRY(conclude(self, body_filter_finish(self->intake, &out->data), why));
    out->kind = out->data.length ? EVENT_DATA : EVENT_END;
    return STATUS_OK;
}

void exchange_consume_request(exchange *self) {
    if (self->taken)
        self->client->methods->consume(self->client, self->taken);
    self->taken = 0;
}
