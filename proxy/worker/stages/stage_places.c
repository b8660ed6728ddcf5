// Swaps secrets into a held body, and into a client's WebSocket messages.
#include "base/random.h"
#include "proxy/filter/inject/places.h"
#include "proxy/wire/websocket.h"
#include "proxy/worker/stages/stage.h"

enum { PIECE = 16 << 10 };

typedef struct {
    bool edits_body, edits_messages; // a secret has a place in them
    place_kind body_kind;
    websocket_reader frames;
    bool in_text;    // a text message is being gathered, to be edited
    buffer unedited; // frames that have come
    buffer message;  // that text
    buffer outgoing; // frames that are ready
    size_t outgoing_sent;
} places_state;

static status edit_with(places_state *self, stage_context *context, const snapshot *from, slice text,
                        buffer *out, refusal *why) {
    access_state *made = &context->access;
    inject_context injecting = {from->credentials, &made->to,       stage_is_secure(context),
                                &context->request, made->method,    made->override,
                                made->path,        &context->notes, why};
    out->ceiling = MEMORY_HOLD_MAX;
    TRY(places_edit_body(&injecting, self->body_kind, text, out));
    return out->failed == STATUS_TOO_LARGE ? stage_limit_hold(MEMORY_HOLD_MAX + 1, why) : buffer_status(out);
}

// Only the secrets that the exchange began with are redacted from its response. But a body or a message can
// come long after that, and must not be given a value that the owner has since withdrawn.
static status edit_text(places_state *self, stage_context *context, buffer *text, refusal *why) {
    CLEANUP(buffer_free) buffer edited = {0}, latest = {0};
    TRY(edit_with(self, context, context->snapshot, buffer_view(text), &edited, why));
    if (slice_equal(buffer_view(&edited), buffer_view(text)))
        return STATUS_OK;
    if (context->access.snapshot != context->snapshot) {
        TRY(edit_with(self, context, context->access.snapshot, buffer_view(text), &latest, why));
        if (!slice_equal(buffer_view(&edited), buffer_view(&latest)))
            return refusal_set(why, REASON_REVOKED, "its secret changed after it began: send it again");
    }
    static const char *const digests[] = {"content-md5", "digest", "content-digest", "repr-digest"};
    for (size_t i = 0; i < COUNT(digests); i++)
        http_head_remove(&context->request, digests[i]);
    buffer_free(text);
    *text = edited;
    edited = (buffer){0};
    return STATUS_OK;
}

static status plan(void *state, stage_context *context, refusal *why) {
    (void)why;
    places_state *self = state;
    const credentials *secrets = context->snapshot->credentials;
    if (context->upgraded) {
        self->edits_messages = places_exist(secrets, &context->access.to, PLACE_JSON);
        self->body_kind = PLACE_JSON;
        self->frames.masked = true;
    } else {
        self->edits_body = places_fit_body(secrets, &context->access.to, &context->request, &self->body_kind);
        context->holds_body |= self->edits_body;
    }
    return STATUS_OK;
}

static status edit_body(void *state, stage_context *context, refusal *why) {
    places_state *self = state;
    if (!self->edits_body)
        return STATUS_OK;
    TRY(edit_text(self, context, &context->body, why));
    if (context->request.length != HTTP_NO_LENGTH)
        context->request.length = buffer_length(&context->body);
    return buffer_status(&context->body);
}

// Many protocols mix JSON with plain words such as "ping".
static bool is_structured(slice text) {
    while (text.length && slice_contains(SLICE(" \t\r\n"), text.data[0]))
        slice_take(&text, 1);
    return slice_starts_with(text, SLICE("{")) || slice_starts_with(text, SLICE("["));
}

// Sends the gathered message as one frame, under a mask that the client does not know (RFC 6455, 10.3).
static status release_message(places_state *self, stage_context *context, refusal *why) {
    if (is_structured(buffer_view(&self->message)))
        TRY(edit_text(self, context, &self->message, why));
    websocket_mask mask;
    random_fill(&mask, sizeof mask);
    websocket_write_masked_header(true, WEBSOCKET_TEXT, buffer_length(&self->message), mask, &self->outgoing);
    websocket_put_masked(buffer_view(&self->message), mask, 0, &self->outgoing);
    buffer_free(&self->message);
    self->in_text = false;
    return STATUS_OK;
}

static bool is_gathering(const places_state *self) {
    return self->in_text && !websocket_is_control(self->frames.opcode);
}

// Text is gathered in `message`. All other frames go straight to `outgoing`.
static status take_frames(places_state *self, stage_context *context, slice *input, refusal *why) {
    websocket_reader *frame = &self->frames;
    if (!frame->in_frame) {
        status result = websocket_read_header(frame, input);
        if (result == STATUS_WAITING)
            return STATUS_OK;
        if (result)
            return refusal_set(why, REASON_MALFORMED_REQUEST, "%s", status_message());
        self->in_text |= frame->opcode == WEBSOCKET_TEXT;
        if (!is_gathering(self))
            websocket_write_masked_header(frame->final, frame->opcode, frame->length, frame->mask,
                                          &self->outgoing);
    }
    uint64_t offset = frame->length - frame->remaining;
    slice payload = websocket_read_payload(frame, input);
    if (!is_gathering(self)) {
        buffer_put(&self->outgoing, payload);
        return STATUS_OK;
    }
    TRY(stage_limit_hold(buffer_length(&self->message) + payload.length, why));
    websocket_put_masked(payload, frame->mask, offset, &self->message);
    TRY(buffer_status(&self->message));
    return frame->final && !frame->in_frame ? release_message(self, context, why) : STATUS_OK;
}

static status take_data(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    (void)context, (void)why;
    places_state *self = state;
    if (self->edits_messages)
        buffer_put(&self->unedited, slice_take(&piece->in, piece->in.length));
    stage_pass(piece);
    return buffer_status(&self->unedited);
}

static void drop_sent(void *state) {
    places_state *self = state;
    if (self->outgoing_sent && self->outgoing_sent == buffer_length(&self->outgoing)) {
        buffer_free(&self->outgoing);
        self->outgoing_sent = 0;
    }
}

static status give_frames(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    places_state *self = state;
    drop_sent(self);
    slice input = buffer_view(&self->unedited);
    if (!input.length && !buffer_length(&self->outgoing))
        return STATUS_WAITING;
    // One message at a time, so that many small ones cannot swell into a long queue.
    while (input.length && !buffer_length(&self->outgoing) && !self->outgoing.failed)
        TRY(take_frames(self, context, &input, why));
    buffer_consume(&self->unedited, buffer_length(&self->unedited) - input.length);
    buffer_trim(&self->unedited);
    piece->out = slice_head(slice_after(buffer_view(&self->outgoing), self->outgoing_sent), PIECE);
    self->outgoing_sent += piece->out.length;
    piece->has_more = !piece->out.length || self->outgoing_sent < buffer_length(&self->outgoing);
    return buffer_status(&self->outgoing);
}

static void weigh(const void *state, stage_usage *usage) {
    const places_state *self = state;
    usage->request_bytes += buffer_length(&self->outgoing) + buffer_length(&self->message);
    usage->is_gathering |= buffer_length(&self->message) > 0;
}

static void release(void *state, stage_context *context) {
    (void)context;
    places_state *self = state;
    buffer_free(&self->unedited);
    buffer_free(&self->message);
    buffer_free(&self->outgoing);
}

const stage stage_places = {
    sizeof(places_state), .open = plan,
    .seal = edit_body,    .request = {.data = take_data, .queued = give_frames},
    .weigh = weigh,       .rest = drop_sent,
    .free = release,
};
