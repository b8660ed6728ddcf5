// Swaps secrets into a held body, and into a client's WebSocket messages.
#include "proxy/filter/inject/places.h"
#include "proxy/worker/stages/message_queue.h"

typedef struct {
    bool edits_body, edits_messages; // a secret has a place in them
    place_kind body_kind;
    message_queue messages;
} places_state;

static status edit_with(places_state *self, stage_context *context, const snapshot *from, slice text,
                        buffer *out, refusal *why) {
    access_state *made = &context->access;
    inject_context injecting = {from->credentials, &made->to,       stage_is_secure(context),
                                &context->request, made->method,    made->override,
                                made->path,        &context->notes, why,
                                made->repositories};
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
        self->messages.gatherer.frames.masked = self->messages.gatherer.passes_binary = true;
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

// NOLINTNEXTLINE(readability-non-const-parameter): it is a message_handler
static status edit_message(void *state, stage_context *context, buffer *text, bool *is_dropped,
                           refusal *why) {
    (void)is_dropped;
    return is_structured(buffer_view(text)) ? edit_text(state, context, text, why) : STATUS_OK;
}

static status take_data(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    (void)context, (void)why;
    places_state *self = state;
    TRY(self->edits_messages ? message_queue_take(&self->messages, piece) : STATUS_OK);
    stage_pass(piece);
    return STATUS_OK;
}

static status give_frames(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    return message_queue_give(&((places_state *)state)->messages, edit_message, state, context, piece, why);
}

static void weigh(const void *state, stage_usage *usage) {
    message_queue_weigh(&((const places_state *)state)->messages, usage);
}

static void rest(void *state) {
    message_queue_rest(&((places_state *)state)->messages);
}

static void release(void *state, stage_context *context) {
    (void)context;
    message_queue_free(&((places_state *)state)->messages);
}

const stage stage_places = {
    sizeof(places_state), .open = plan,
    .seal = edit_body,    .request = {.data = take_data, .queued = give_frames},
    .weigh = weigh,       .rest = rest,
    .free = release,
};
