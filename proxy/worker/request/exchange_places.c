// Swaps secrets into a held body, and into a client's WebSocket messages.
#include "proxy/worker/request/exchange_state.h"

#include "base/random.h"
#include "proxy/filter/inject/places.h"

static status edit_with(exchange *self, const snapshot *from, slice text, buffer *out, refusal *why) {
    access_state *made = &self->access;
    inject_context trip = {from->credentials, &made->to,    self->checkout.secure,
                           &self->request,    made->method, made->override,
                           made->path,        &self->notes, why};
    out->ceiling = MEMORY_HOLD_MAX;
    status result = places_edit_body(&trip, self->body_kind, text, out);
    exchange_publish_notes(self);
    TRY(result);
    return out->failed == STATUS_TOO_LARGE ? exchange_limit_hold(MEMORY_HOLD_MAX + 1, why)
                                           : buffer_status(out);
}

// Only the secrets that the exchange began with are redacted from its response. But a body or a message can
// come long after that, and must not be given a value that the owner has since withdrawn.
static status edit_text(exchange *self, buffer *text, refusal *why) {
    CLEANUP(buffer_free) buffer edited = {0}, today = {0};
    TRY(edit_with(self, self->snapshot, buffer_view(text), &edited, why));
    if (slice_equal(buffer_view(&edited), buffer_view(text)))
        return STATUS_OK;
    if (self->access.snapshot != self->snapshot) {
        TRY(edit_with(self, self->access.snapshot, buffer_view(text), &today, why));
        if (!slice_equal(buffer_view(&edited), buffer_view(&today)))
            return refusal_set(why, REASON_REVOKED, "its secret changed after it began: send it again");
    }
    static const char *const digests[] = {"content-md5", "digest", "content-digest", "repr-digest"};
    for (size_t i = 0; i < COUNT(digests); i++)
        http_head_remove(&self->request, digests[i]);
    buffer_free(text);
    *text = edited;
    edited = (buffer){0};
    return STATUS_OK;
}

void exchange_plan_places(exchange *self) {
    const credentials *secrets = self->snapshot->credentials;
    self->edits_body = places_fit_body(secrets, &self->access.to, &self->request, &self->body_kind);
    self->holds_body |= self->edits_body;
    self->edits_messages =
        self->request.upgrade.length && places_exist(secrets, &self->access.to, PLACE_JSON);
    if (self->edits_messages)
        self->body_kind = PLACE_JSON;
}

status exchange_edit_places(exchange *self, refusal *why) {
    if (!self->edits_body)
        return STATUS_OK;
    self->edits_body = false;
    return edit_text(self, &self->held_body, why);
}

// Many protocols mix JSON with plain words such as "ping".
static bool is_structured(slice text) {
    while (text.length && slice_contains(SLICE(" \t\r\n"), text.data[0]))
        slice_take(&text, 1);
    return slice_starts_with(text, SLICE("{")) || slice_starts_with(text, SLICE("["));
}

// It leaves as one frame, under a mask that the client does not know (RFC 6455, 10.3).
static status release_message(exchange *self, refusal *why) {
    if (is_structured(buffer_view(&self->message)))
        TRY(edit_text(self, &self->message, why));
    websocket_mask mask;
    random_fill(&mask, sizeof mask);
    websocket_write_masked_header(true, WEBSOCKET_TEXT, buffer_length(&self->message), mask,
                                  &self->held_body);
    websocket_put_masked(buffer_view(&self->message), mask, 0, &self->held_body);
    buffer_free(&self->message);
    self->in_text = false;
    return STATUS_OK;
}

static bool is_gathering(const exchange *self) {
    return self->in_text && !websocket_is_control(self->client_frames.opcode);
}

// Text is gathered in `message`. All other frames go straight to `held_body`, which is the queue to the
// origin.
static status take_frames(exchange *self, slice *input, refusal *why) {
    websocket_reader *frame = &self->client_frames;
    if (!frame->in_frame) {
        status result = websocket_read_header(frame, input);
        if (result == STATUS_WAITING)
            return STATUS_OK;
        if (result)
            return refusal_set(why, REASON_MALFORMED_REQUEST, "%s", status_message());
        self->in_text |= frame->opcode == WEBSOCKET_TEXT;
        if (!is_gathering(self))
            websocket_write_masked_header(frame->final, frame->opcode, frame->length, frame->mask,
                                          &self->held_body);
    }
    uint64_t offset = frame->length - frame->remaining;
    slice payload = websocket_read_payload(frame, input);
    if (!is_gathering(self)) {
        buffer_put(&self->held_body, payload);
        return STATUS_OK;
    }
    TRY(exchange_limit_hold(buffer_length(&self->message) + payload.length, why));
    websocket_put_masked(payload, frame->mask, offset, &self->message);
    TRY(buffer_status(&self->message));
    return frame->final && !frame->in_frame ? release_message(self, why) : STATUS_OK;
}

status exchange_edit_frames(exchange *self, refusal *why) {
    slice input = buffer_view(&self->unedited);
    // One message at a time, so that many small ones cannot swell into a long queue.
    while (input.length && !buffer_length(&self->held_body) && !self->held_body.failed)
        TRY(take_frames(self, &input, why));
    buffer_consume(&self->unedited, buffer_length(&self->unedited) - input.length);
    buffer_trim(&self->unedited);
    return buffer_status(&self->held_body);
}
