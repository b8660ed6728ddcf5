#include "proxy/worker/request/exchange.h"

#include "proxy/worker/access/asking.h"
#include "proxy/worker/inquiry/telling.h"
#include "proxy/worker/origin/checkout.h"
#include "proxy/worker/request/hold.h"
#include "proxy/worker/request/relay.h"

enum { TRIES_MAX = 32 }; // a burst can be turned away once for each connection that it needs

typedef struct {
    task task;
    enum { EXCHANGE_ADMITTING, EXCHANGE_HOLDING, EXCHANGE_CONNECTING, EXCHANGE_RELAYING } phase;
    pipeline pipeline;
    request_memory memory;
    checkout checkout;
    request_relay relay;
    unsigned tries;       // how many attempts reached an origin
    bool was_repeated;    // it was sent again after an attempt that may have arrived
    refusal *untold;      // while the rest of the body is dropped, before the client is told
    max_align_t states[]; // of the stages
} exchange;

void exchange_respond(stream *client, const refusal *why, const authority *to, bool closes) {
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    CLEANUP(buffer_free) buffer body = {0};
    head.closes = closes;
    if (refusal_respond(why, to, &head, &body) || client->methods->send_head(client, &head))
        return;
    client->methods->send_data(client, buffer_view(&body));
    client->methods->send_end(client, NULL, false);
}

static void start_connecting(exchange *self) {
    self->phase = EXCHANGE_CONNECTING;
    task_set_deadline(&self->task, access_settings(&self->pipeline.context.access)->connect_timeout);
}

static status seal(exchange *self, refusal *why) {
    const stage_context *context = &self->pipeline.context;
    const http_head *request = &context->request;
    TRY(pipeline_seal(&self->pipeline, why));
    self->checkout.secure = stage_is_secure(context);
    self->checkout.needs_http2 = request->version == HTTP_2 && request->takes_trailers;
    self->checkout.offer = request->upgrade.length      ? OFFER_HTTP1
                           : request->version == HTTP_2 ? OFFER_HTTP2_THEN_HTTP1
                                                        : OFFER_HTTP1_THEN_HTTP2;
    start_connecting(self);
    return STATUS_OK;
}

static status pass_stages(exchange *self, refusal *why) {
    enum { PIECES_PER_TURN = 16 };
    stage_context *context = &self->pipeline.context;
    for (int pieces = 0; pieces < PIECES_PER_TURN; pieces++) {
        context->wants_ahead = false;
        status result = pipeline_admit(&self->pipeline, why);
        if (result != STATUS_WAITING || !context->wants_ahead)
            return result;
        TRY(hold_read_ahead(&self->pipeline, &self->memory, why));
    }
    task_wake(&self->task);
    return STATUS_WAITING;
}

static status admit(exchange *self, refusal *why) {
    const stage_context *context = &self->pipeline.context;
    TRY(pass_stages(self, why));
    if (context->needs_no_origin) {
        self->phase = EXCHANGE_RELAYING;
        return STATUS_OK;
    }
    if (!context->holds_body || context->is_taken_over)
        return seal(self, why);
    self->phase = EXCHANGE_HOLDING;
    return hold_begin(&self->pipeline, &self->memory, why);
}

static status reach_origin(exchange *self, refusal *why) {
    stream *origin = NULL;
    TRY(checkout_run(&self->checkout, &self->pipeline.context.access, &origin, why));
    self->phase = EXCHANGE_RELAYING;
    return request_relay_start(&self->relay, origin, ++self->tries < TRIES_MAX);
}

// Whether it does no harm if the origin gets the request twice (RFC 9110, 9.2.1).
static bool is_safe(const stage_context *context) {
    slice method = context->request.method;
    return (slice_is(method, "GET") || slice_is(method, "HEAD") || slice_is(method, "OPTIONS")) &&
           !context->request.has_body && !context->access.override.length;
}

// A pooled connection can be closed just as a request sets out on it. A request goes again if it is known not
// to have arrived. A safe one that may have arrived goes again once.
static bool try_again(exchange *self) {
    const stream *failed = self->relay.origin;
    if (!failed || !self->relay.can_resend || self->relay.sent_body.failed)
        return false;
    bool may_repeat = failed->unanswered && (failed->reused || failed->requires_http1) &&
                      is_safe(&self->pipeline.context) && !self->was_repeated;
    if (!failed->unprocessed && !may_repeat)
        return false;
    self->was_repeated |= !failed->unprocessed;
    if (failed->requires_http1)
        self->checkout.offer = OFFER_HTTP1;
    // After an HTTP/1 failure, dial afresh: the other idle connections are probably dead too. HTTP/2 reports
    // which connections are dead, and its failed streams must not each dial a new one.
    self->checkout.fresh = !failed->multiplexed;
    request_relay_stop(&self->relay);
    start_connecting(self);
    task_wake(&self->task);
    return true;
}

static status check_still_wanted(exchange *self, refusal *why) {
    stage_context *context = &self->pipeline.context;
    stream *client = context->client;
    TRY(access_review(&context->access, why));
    TRY(request_memory_check(&self->memory, why));
    // A client that gave up while it waited for approval or for memory will retry. Sending this request too
    // would duplicate it.
    bool was_kept = context->access.asking || context->holds_input ||
                    (self->memory.holder.has_waited && self->phase == EXCHANGE_HOLDING);
    peer_state peer = self->phase == EXCHANGE_RELAYING ? PEER_PRESENT : client->methods->peer(client);
    if (peer == PEER_GONE || (was_kept && client->methods->is_closing(client)))
        return refusal_set(why, REASON_CLIENT_CLOSED, "the client left before its request was sent");
    return STATUS_OK;
}

static status advance(exchange *self, refusal *why) {
    if (self->phase != EXCHANGE_RELAYING || !self->pipeline.context.is_taken_over)
        TRY(check_still_wanted(self, why));
    if (self->phase == EXCHANGE_ADMITTING)
        TRY(admit(self, why));
    if (self->phase == EXCHANGE_HOLDING) {
        TRY(hold_gather(&self->pipeline, &self->memory, why));
        TRY(seal(self, why));
    }
    if (self->phase == EXCHANGE_CONNECTING)
        TRY(reach_origin(self, why));
    return request_relay_run(&self->relay, why);
}

static const action_reading *reading_of(const stage_context *context) {
    static const action_reading nothing = {0};
    return context->inquiry ? &context->inquiry->reading : &nothing;
}

static bool has_own_language(const stage_context *context, const refusal *why) {
    return reason_status(why->reason) == 403 && context->access.to.port &&
           why->reason != REASON_NAME_MISMATCH &&
           (reading_of(context)->reply || action_reply_suits_github(&context->request));
}

static status respond_in_own_language(stage_context *context, const refusal *why, bool closes) {
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    CLEANUP(action_reply_free) action_reply reply = {0};
    stream *client = context->client;
    TRY(telling_write_refusal(reading_of(context), &context->access, &context->request, why, &reply));
    TRY(refusal_make_head(why, &context->access.to, reply.media_type, buffer_length(&reply.body), &head));
    head.closes = closes;
    head.status = reply.is_success ? 200 : head.status;
    context->access.record.status = (uint16_t)head.status;
    TRY(client->methods->send_head(client, &head));
    client->methods->send_data(client, buffer_view(&reply.body));
    client->methods->send_end(client, NULL, false);
    return STATUS_OK;
}

static void tell_client(stage_context *context, const request_relay *moved, const refusal *why) {
    stream *client = context->client;
    const stream *origin = moved->origin;
    // If a reused connection closes under a request, close the client's too. Clients retry after that, and
    // not after a 502.
    bool as_if_direct = why->reason == REASON_ORIGIN_CLOSED && origin && origin->reused && client->reused &&
                        !origin->multiplexed;
    // Clients also retry when told that the request was never processed, which only HTTP/2 can say.
    client->unprocessed = origin && origin->unprocessed && client->multiplexed;
    if (moved->response_began || as_if_direct || client->unprocessed || why->reason == REASON_CLIENT_CLOSED)
        return;
    bool body_unread = context->request.has_body && !moved->request_ended && !context->ahead_is_whole;
    bool untrusted = why->reason == REASON_MALFORMED_REQUEST || why->reason == REASON_NAME_MISMATCH;
    if (has_own_language(context, why) && respond_in_own_language(context, why, body_unread) == STATUS_OK)
        return;
    exchange_respond(client, why, context->access.to.port ? &context->access.to : NULL,
                     body_unread || untrusted);
    context->access.record.status = (uint16_t)reason_status(why->reason);
}

// `why` is NULL if all went well.
static void finish(exchange *self, const refusal *why) {
    stage_context *context = &self->pipeline.context;
    if (why)
        tell_client(context, &self->relay, why);
    access_end(&context->access, why);
    checkout_cancel(&self->checkout);
    request_relay_free(&self->relay);
    context->client->methods->release(context->client);
    pipeline_free(&self->pipeline);
    task_cancel(&self->task);
    request_memory_end(&self->memory);
    free(self->untold);
    free(self);
}

// The record points into the notes' buffers, which may have been reallocated since the last update.
static void update_record(exchange *self) {
    const outbound_notes *notes = &self->pipeline.context.notes;
    traffic *record = &self->pipeline.context.access.record;
    record->found = buffer_view(&notes->found);
    record->guarded = buffer_view(&notes->guarded);
    if (self->tries) // a secret counts as used only once there is an origin to send it to
        record->secrets = buffer_view(&notes->used);
}

// Git reads no report until it has sent all of its pack.
static bool begin_discarding(exchange *self, const refusal *why) {
    stage_context *context = &self->pipeline.context;
    if (!has_own_language(context, why) || reading_of(context)->reply != REPLY_AS_GIT_REPORT ||
        self->relay.response_began || !(self->untold = malloc(sizeof *why)))
        return false;
    *self->untold = *why;
    asking_withdraw(&context->access);
    checkout_cancel(&self->checkout);
    request_relay_stop(&self->relay);
    task_clear_deadline(&self->task);
    task_wake(&self->task);
    return true;
}

static void conclude(exchange *self, status result, refusal *why) {
    update_record(self);
    if (result == STATUS_WAITING || (result && try_again(self))) {
        request_memory_note(&self->memory, self->relay.request_ended);
        return;
    }
    refusal_complete(why, result);
    if (result && begin_discarding(self, why))
        return;
    // Once the response is complete, a failure in the rest of the upload is not logged as one, unless stile
    // itself refused the upload.
    finish(self, result && (!self->relay.response_ended || reason_is_denial(why->reason)) ? why : NULL);
}

static void run(task *running) {
    exchange *self = CONTAINER_OF(running, exchange, task);
    refusal why;
    why.reason = REASON_ALLOWED;
    if (!self->untold)
        conclude(self, advance(self, &why), &why);
    else if (hold_discard(&self->pipeline.context, &why) != STATUS_WAITING)
        finish(self, self->untold);
}

status exchange_start(const access_state *connection, stream *client, const entrance *through,
                      http_head *request) {
    exchange *self = calloc(1, sizeof *self + pipeline_states_size());
    if (!self)
        return failure_memory();
    stage_context *context = &self->pipeline.context;
    task_init(&self->task, &connection->worker->loop, run);
    access_begin(&context->access, connection->worker, &self->task, TRAFFIC_REQUEST);
    context->access.who = connection->who;
    context->access.inherited = connection->once;
    context->request = http_head_take(request);
    context->client = client;
    client->user = self->memory.holder.owner = &self->task;
    self->pipeline.states = (char *)self->states;
    self->relay.pipeline = self->memory.pipeline = &self->pipeline;
    self->relay.memory = &self->memory;

    refusal why;
    why.reason = REASON_ALLOWED;
    status result = pipeline_begin(&self->pipeline, through, &why);
    if (result)
        conclude(self, result, &why);
    else
        task_wake(&self->task);
    return STATUS_OK;
}
