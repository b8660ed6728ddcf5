// Clears a response of the values that its request could have carried.
#include "proxy/filter/redact/coding.h"
#include "proxy/filter/redact/inbound.h"
#include "proxy/worker/stages/stage.h"
#include "proxy/worker/stages/stall.h"

// How many requests at once may accept br or zstd. A decoder keeps its window until its stream ends, which
// may take hours. Applying the limit to Accept-Encoding means that no response has to wait once it has begun.
enum { WINDOWS_MAX = 2 };
// An origin sends up to this many bytes in one piece. A larger burst may arrive with gaps that
// are not pauses.
enum { BURST_SMALL = 1 << 10 };

typedef struct {
    coding_set codings;
    body_filter *filter; // NULL if the body needs none
    stall stall;
    size_t burst;    // what the origin has sent since it last paused
    bool has_window; // it is one of the few whose response may be in br or zstd
    size_t reserved; // memory set aside for that decoder's window
} redact_state;

// Only a few requests at once may ask for a coding that needs a large window, and none while memory is short.
static status narrow_codings(void *state, stage_context *context, refusal *why) {
    (void)why;
    redact_state *self = state;
    TRY(inbound_negotiate(context->snapshot->credentials, &context->request, &self->codings));
    http_field *offer = http_head_find(&context->request, "accept-encoding");
    if (!offer || !(self->codings & (1U << CODING_BROTLI | 1U << CODING_ZSTD)))
        return STATUS_OK;
    if (!memory_is_short() && context->access.worker->window_count < WINDOWS_MAX) {
        context->access.worker->window_count++;
        self->has_window = true;
        memory_reserve(&self->reserved, MEMORY_HOLD_MAX);
        return STATUS_OK;
    }
    bool takes_gzip = self->codings & 1U << CODING_GZIP;
    return http_head_replace(&context->request, offer, takes_gzip ? SLICE("gzip") : SLICE("identity"));
}

static void give_up_window(redact_state *self, worker *owner) {
    owner->window_count -= self->has_window;
    self->has_window = false;
    memory_reserve(&self->reserved, 0);
}

static status refuse_unreadable(status result, refusal *why) {
    if (result == STATUS_OK || result == STATUS_NO_MEMORY)
        return result;
    return refusal_set(why, REASON_UNREADABLE_RESPONSE, "its response could not be cleared of secrets: %s",
                       status_message());
}

static status redact_fields(void *state, stage_context *context, http_head *head, refusal *why) {
    (void)state;
    return refuse_unreadable(inbound_redact_head(context->snapshot->credentials, head), why);
}

static status respond(void *state, stage_context *context, http_head *head, refusal *why) {
    redact_state *self = state;
    const credentials *secrets = context->snapshot->credentials;
    if (context->upgraded)
        TRY(body_filter_for_frames(secrets, NULL, &self->filter));
    else if (head->status >= 200)
        TRY(refuse_unreadable(body_filter_new(secrets, self->codings, head, &self->filter), why));
    if ((context->upgraded || head->status >= 200) && !body_filter_window(self->filter))
        give_up_window(self, context->access.worker);
    return redact_fields(self, context, head, why);
}

static status take_data(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    (void)context;
    redact_state *self = state;
    size_t offered = piece->in.length;
    if (offered)
        stall_end(&self->stall);
    if (self->filter)
        TRY(refuse_unreadable(body_filter_next(self->filter, &piece->in, &piece->out), why));
    else
        stage_pass(piece);
    piece->has_more = self->filter && piece->out.length && !piece->in.length;
    self->burst += offered - piece->in.length;
    return STATUS_OK;
}

// How long the origin must be silent before held bytes are released. If a frame's stated length ends inside a
// value, a pause there releases the value's start, so a network delay must not count as a pause. Framed
// protocols answer a POST. Any other response may be a stored file that the agent wrote, and waits longer.
static milliseconds least_pause(const redact_state *self, slice method) {
    if (!slice_is(method, "POST"))
        return STALL_ROUND_TRIP;
    return self->burst > BURST_SMALL ? STALL_GAP : 0;
}

// Releases held bytes when the origin pauses, since it may be waiting for the client to answer them.
static status pause_body(void *state, stage_context *context, slice *out, refusal *why) {
    redact_state *self = state;
    milliseconds least = least_pause(self, context->request.method);
    if (!self->filter || (least && !stall_has_lasted(&self->stall, &context->access, least)))
        return STATUS_WAITING;
    self->burst = 0;
    TRY(refuse_unreadable(body_filter_pause(self->filter, out), why));
    if (out->length)
        return STATUS_OK;
    stall_report_later(&self->stall, &context->access, false, body_filter_awaited(self->filter));
    return STATUS_WAITING;
}

static status end_body(void *state, stage_context *context, slice *out, refusal *why) {
    (void)context;
    redact_state *self = state;
    stall_end(&self->stall);
    return self->filter ? refuse_unreadable(body_filter_finish(self->filter, out), why) : STATUS_OK;
}

static void weigh(const void *state, stage_usage *usage) {
    const redact_state *self = state;
    usage->response_window += body_filter_window(self->filter);
    usage->response_is_reserved |= self->has_window;
    usage->held_back += self->stall.held;
}

static void rest(void *state) {
    redact_state *self = state;
    if (memory_is_short())
        body_filter_shrink(self->filter);
    if (self->has_window)
        memory_reserve(&self->reserved,
                       MEMORY_HOLD_MAX - size_min(body_filter_window(self->filter), MEMORY_HOLD_MAX));
}

static void release(void *state, stage_context *context) {
    redact_state *self = state;
    stall_end(&self->stall);
    body_filter_free(self->filter);
    give_up_window(self, context->access.worker);
}

const stage stage_redact = {
    sizeof(redact_state),
    .head = narrow_codings,
    .respond = respond,
    .response = {.data = take_data, .pause = pause_body, .end = end_body, .trailers = redact_fields},
    .weigh = weigh,
    .rest = rest,
    .free = release,
};
