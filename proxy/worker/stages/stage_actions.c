// Reads what a request does, if a rule or a pin depends on that. The request waits for as much of its body as
// that takes, and the rest streams.
#include "proxy/filter/redact/body_filter.h"
#include "proxy/filter/redact/coding.h"
#include "proxy/worker/stages/stage_guard.h"

// A body or a WebSocket that was not read. Rules that come later restrict it.
static const action_list unread = {0};

typedef struct {
    inquiry inquiry;
    coding coding;
    decoder *decoder;
    size_t fed;        // how much of `ahead` has been decoded
    buffer decoded;    // unless the coding is the identity
    bool is_drained;   // the decoder has given all that it can of what it was fed
    bool has_finished; // and that was the whole body
    body_progress progress;
    snapshot *needs_from; // the settings that gave the inquiry its needs
    char fault[128];
} action_reader;

static void decode_more(action_reader *self, const stage_context *context) {
    status result = self->decoder ? STATUS_OK : decoder_new(self->coding, 0, &self->decoder);
    slice in = slice_after(buffer_view(&context->ahead), self->fed), out = {0};
    // One step at a time, since a push needs only its start decoded.
    result = result ? result : decoder_next(self->decoder, &in, &out);
    self->fed = buffer_length(&context->ahead) - in.length;
    buffer_put(&self->decoded, out);
    result = result ? result : buffer_status(&self->decoded);
    self->is_drained = !out.length;
    self->has_finished = self->is_drained && context->ahead_is_whole;
    if (!result && self->has_finished)
        result = decoder_finish(self->decoder);
    if (result)
        text_format(self->fault, sizeof self->fault, "its body is not sound in its Content-Encoding");
}

static action_source describe(action_reader *self, const stage_context *context) {
    action_source source = inquiry_describe(&self->inquiry, &context->access, &context->request);
    bool is_coded = self->coding != CODING_IDENTITY;
    source.body = buffer_view(is_coded ? &self->decoded : &context->ahead);
    source.is_whole = is_coded ? self->has_finished : context->ahead_is_whole;
    source.has_body &= !context->ahead_is_whole || buffer_length(&context->ahead);
    if (size_max(buffer_length(&context->ahead), source.body.length) > ACTION_BODY_MAX)
        text_format(self->fault, sizeof self->fault,
                    "its body would have to be read whole, and is over %d MiB", ACTION_BODY_MAX >> 20);
    if (self->coding == CODING_UNKNOWN)
        text_format(self->fault, sizeof self->fault,
                    "its Content-Encoding is not one of gzip, deflate, br and zstd");
    source.fault = self->fault[0] ? self->fault : NULL;
    return source;
}

static status read_request(action_reader *self, stage_context *context) {
    for (;;) {
        action_source source = describe(self, context);
        if (!actions_need_more(&source, &self->progress))
            return inquiry_read(&self->inquiry, &context->access, source);
        bool can_decode =
            self->coding != CODING_IDENTITY && buffer_length(&context->ahead) &&
            (!self->is_drained || self->fed < buffer_length(&context->ahead) || context->ahead_is_whole);
        if (!can_decode)
            break;
        decode_more(self, context);
    }
    context->wants_ahead = true;
    TRY(stage_invite_body(context));
    return STATUS_WAITING;
}

// The guard may refuse a push, and git shows a refusal only if it names the refs.
static bool is_guarded_push(const stage_context *context) {
    const http_field *type = http_head_find(&context->request, "content-type");
    return type && slice_is(type->value, "application/x-git-receive-pack-request") &&
           access_latest(&context->access)->guard->is_on;
}

static status renew_needs(action_reader **self, stage_context *context) {
    access_state *access = &context->access;
    CLEANUP(action_needs_free) action_needs needs = {0};
    TRY(inquiry_find_needs(access, &needs));
    needs.topics |= is_guarded_push(context) ? TOPIC_GIT : 0;
    if (!*self && !(needs.topics & ~(action_topics)TOPIC_RATE)) {
        access->actions = context->request.has_body || context->request.upgrade.length ? &unread : NULL;
        return STATUS_OK;
    }
    if (!*self) {
        *self = calloc(1, sizeof **self);
        if (!*self)
            return failure_memory();
        (*self)->coding = coding_of(&context->request);
        context->inquiry = &(*self)->inquiry;
    }
    snapshot_release((*self)->needs_from);
    (*self)->needs_from = snapshot_hold(access_latest(access));
    (*self)->progress = (body_progress){0};
    inquiry_renew(context->inquiry, access, &needs);
    return STATUS_OK;
}

static status admit(void *state, stage_context *context, refusal *why) {
    action_reader **self = state;
    access_state *access = &context->access;
    if (access->admitted || !access_latest(access))
        return STATUS_OK;
    TRY(*self && (*self)->needs_from == access_latest(access) ? STATUS_OK : renew_needs(self, context));
    if (!*self)
        return STATUS_OK;
    TRY(inquiry_has_read(context->inquiry) ? STATUS_OK : read_request(*self, context));
    return inquiry_resolve(context->inquiry, access, &context->request, why);
}

static void drop_decoder(action_reader *self) {
    decoder_free(TAKE(self->decoder));
    buffer_free(&self->decoded);
}

static status send_decoded(action_reader *self, stage_context *context, refusal *why) {
    if (!self->has_finished)
        return refusal_set(why, REASON_GUARDED,
                           "the start of its compressed body holds something that is guarded");
    buffer coded = context->ahead;
    context->ahead = self->decoded;
    self->decoded = coded;
    return body_filter_describe_as_plain(&context->request);
}

// What is sent must be what was judged, so the guard's edits are made here, to the same stretch of the body.
static status finish_reading(void *state, stage_context *context, refusal *why) {
    action_reader *self = *(action_reader **)state;
    if (!self)
        return STATUS_OK;
    snapshot_release(TAKE(self->needs_from));
    action_reading_drop_arguments(&self->inquiry.reading);
    if (self->inquiry.guard_would_edit) {
        TRY(self->coding == CODING_IDENTITY ? STATUS_OK : send_decoded(self, context, why));
        TRY(stage_guard_sweep_body(context, &context->ahead, why));
    }
    drop_decoder(self);
    return STATUS_OK;
}

static void weigh(const void *state, stage_usage *usage) {
    const action_reader *self = *(action_reader *const *)state;
    if (!self)
        return;
    usage->request_bytes += buffer_length(&self->decoded);
    usage->request_window += self->decoder ? decoder_window(self->decoder) : 0;
}

static void release(void *state, stage_context *context) {
    action_reader *self = *(action_reader **)state;
    if (!self)
        return;
    context->inquiry = NULL;
    drop_decoder(self);
    inquiry_free(&self->inquiry);
    snapshot_release(self->needs_from);
    free(self);
}

const stage stage_actions = {sizeof(action_reader *), .admit = admit, .head = finish_reading, .weigh = weigh,
                             .free = release};
