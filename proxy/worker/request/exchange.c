#include "proxy/worker/request/exchange_state.h"

#include "proxy/filter/upgrade.h"
#include "proxy/worker/request/exchange_oauth.h"
#include "proxy/worker/request/fresh_values.h"

enum { TRIES_MAX = 32 }; // a burst can be turned away once for each connection that it needs

void exchange_respond(stream *client, const refusal *why, const authority *to, bool closes) {
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    CLEANUP(buffer_free) buffer body = {0};
    head.closes = closes;
    if (refusal_respond(why, to, &head, &body) || client->methods->send_head(client, &head))
        return;
    client->methods->send_data(client, buffer_view(&body));
    client->methods->send_end(client, NULL, false);
}

static status admit(exchange *self, refusal *why) {
    TRY(access_admit(&self->access, why));
    if (!self->head_taken)
        TRY(exchange_take_head(self, &self->request, why));
    self->head_taken = true;
    TRY(exchange_oauth_admit(self, why));
    if (slice_is(self->request.scheme, "https"))
        TRY(fresh_values_await(&self->access, why));
    self->snapshot = snapshot_hold(self->access.snapshot);
    const credentials *secrets = self->snapshot->credentials;
    http_head *request = &self->request;
    self->checkout.secure = slice_is(request->scheme, "https");
    request->closes = false;
    upgrade_narrow_offer(request);
    self->checkout.needs_http2 = request->version == HTTP_2 && request->takes_trailers;
    self->checkout.offer = request->upgrade.length      ? OFFER_HTTP1
                           : request->version == HTTP_2 ? OFFER_HTTP2_THEN_HTTP1
                                                        : OFFER_HTTP1_THEN_HTTP2;
    TRY(exchange_plan_signing(self, why));
    TRY(outbound_prepare(secrets, &self->access.to, self->checkout.secure, request, &self->notes, why));
    TRY(inbound_negotiate(secrets, request, &self->codings));
    TRY(exchange_narrow_codings(self));
    exchange_publish_notes(self);
    if (self->oauth)
        return exchange_oauth_prepare(self, why);
    TRY(exchange_open_intake(self, why));
    exchange_plan_places(self);
    if (self->holds_body)
        return exchange_begin_holding(self, why);
    TRY(exchange_sign(self, why));
    self->phase = EXCHANGE_CONNECTING;
    task_set_deadline(&self->task, access_settings(&self->access)->connect_timeout);
    return STATUS_OK;
}

static status reach_origin(exchange *self, refusal *why) {
    TRY(fresh_values_check(self->snapshot, buffer_view(&self->notes.used), why));
    TRY(checkout_run(&self->checkout, &self->access, &self->origin, why));
    self->phase = EXCHANGE_RELAYING;
    self->access.record.secrets = buffer_view(&self->notes.used);
    self->can_resend = (self->origin->reused || self->origin->multiplexed) && ++self->tries < TRIES_MAX;
    self->request_ended = self->hung_up = false;
    self->access.record.bytes_up -= self->held_sent;
    self->held_sent = 0;
    task_set_deadline(&self->task, access_settings(&self->access)->idle_timeout);
    TRY(self->origin->methods->send_head(self->origin, &self->request));
    self->origin->methods->send_data(self->origin, buffer_view(&self->sent_body));
    return STATUS_OK;
}

// Whether it does no harm if the origin gets the request twice (RFC 9110, 9.2.1).
static bool is_safe(const exchange *self) {
    slice method = self->request.method;
    return (slice_is(method, "GET") || slice_is(method, "HEAD") || slice_is(method, "OPTIONS")) &&
           !self->request.has_body && !self->access.override.length;
}

// A pooled connection can be closed just as a request sets out on it. A request goes again if it is known not
// to have arrived. A safe one that may have arrived goes again once.
static bool try_again(exchange *self) {
    const stream *failed = self->origin;
    if (!failed || !self->can_resend || self->sent_body.failed)
        return false;
    bool may_repeat = failed->unanswered && (failed->reused || failed->requires_http1) && is_safe(self) &&
                      !self->was_repeated;
    if (!failed->unprocessed && !may_repeat)
        return false;
    self->was_repeated |= !failed->unprocessed;
    if (failed->requires_http1)
        self->checkout.offer = OFFER_HTTP1;
    // Other idle connections are likely to be as dead. HTTP/2 says which are, and its streams must not each
    // dial.
    self->checkout.fresh = !self->origin->multiplexed;
    self->origin->methods->release(self->origin);
    self->origin = NULL;
    self->phase = EXCHANGE_CONNECTING;
    task_set_deadline(&self->task, access_settings(&self->access)->connect_timeout);
    task_wake(&self->task);
    return true;
}

static status advance(exchange *self, refusal *why) {
    if (self->oauth && self->phase == EXCHANGE_RELAYING)
        return exchange_oauth_relay(self, why);
    TRY(access_review(&self->access, why));
    TRY(exchange_check_memory(self, why));
    // A client that gave up waiting, for an answer or for memory, will retry. Its request must not go as
    // well.
    bool was_kept = self->access.asking || (self->holder.has_waited && self->phase == EXCHANGE_HOLDING);
    peer_state client =
        self->phase == EXCHANGE_RELAYING ? PEER_PRESENT : self->client->methods->peer(self->client);
    if (client == PEER_GONE || (was_kept && self->client->methods->is_closing(self->client)))
        return refusal_set(why, REASON_CLIENT_CLOSED, "the client left before its request was sent");
    if (self->phase == EXCHANGE_ADMITTING)
        TRY(admit(self, why));
    if (self->phase == EXCHANGE_HOLDING)
        TRY(exchange_hold(self, why));
    if (self->phase == EXCHANGE_CONNECTING)
        TRY(reach_origin(self, why));
    return self->oauth ? exchange_oauth_relay(self, why) : exchange_relay(self, why);
}

static void tell_client(exchange *self, const refusal *why) {
    // A client knows what to do when a kept-alive connection closes under a request, and not what to do with
    // a 502.
    bool as_if_direct = why->reason == REASON_ORIGIN_CLOSED && self->origin->reused && self->client->reused &&
                        !self->origin->multiplexed;
    // So does one that is told that its request never arrived, which only HTTP/2 can say.
    self->client->unprocessed = self->origin && self->origin->unprocessed && self->client->multiplexed;
    if (self->response_began || as_if_direct || self->client->unprocessed ||
        why->reason == REASON_CLIENT_CLOSED)
        return;
    bool body_unread = self->request.has_body && !self->request_ended;
    bool untrusted = why->reason == REASON_MALFORMED_REQUEST || why->reason == REASON_NAME_MISMATCH;
    exchange_respond(self->client, why, self->access.to.port ? &self->access.to : NULL,
                     body_unread || untrusted);
    self->access.record.status = (uint16_t)reason_status(why->reason);
}

// `why` is NULL if all went well.
static void finish(exchange *self, const refusal *why) {
    if (why)
        tell_client(self, why);
    exchange_publish_notes(self);
    access_end(&self->access, why);
    exchange_oauth_end(self);
    checkout_cancel(&self->checkout);
    if (self->origin)
        self->origin->methods->release(self->origin);
    self->client->methods->release(self->client);
    task_cancel(&self->task);
    stall_end(&self->upload_stall);
    stall_end(&self->download_stall);
    body_filter_free(self->filter);
    body_filter_free(self->intake);
    signing_free(self->signing);
    snapshot_release(self->snapshot);
    outbound_notes_free(&self->notes);
    buffer_free(&self->logged_path);
    buffer_free(&self->sent_body);
    exchange_drop_held(self);
    exchange_end_memory(self);
    http_head_free(&self->request);
    free(self);
}

static void conclude(exchange *self, status result, refusal *why) {
    if (result == STATUS_WAITING || (result && try_again(self))) {
        exchange_note_memory(self);
        return;
    }
    refusal_complete(why, result);
    // Once the response is whole, nothing that befalls the rest of the request is a failure, unless stile
    // stopped it.
    finish(self, result && (!self->response_ended || reason_is_denial(why->reason)) ? why : NULL);
}

static void run(task *running) {
    exchange *self = CONTAINER_OF(running, exchange, task);
    refusal why;
    why.reason = REASON_ALLOWED;
    conclude(self, advance(self, &why), &why);
}

status exchange_start(const access_state *connection, stream *client, const entrance *through,
                      http_head *request) {
    worker *owner = connection->worker;
    exchange *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    task_init(&self->task, &owner->loop, run);
    access_begin(&self->access, owner, &self->task, TRAFFIC_REQUEST);
    self->access.who = connection->who;
    self->access.inherited = connection->once;
    self->request = http_head_take(request);
    self->sent_body.ceiling = RESEND_MAX;
    self->holder.owner = &self->task;
    self->client = client;
    client->user = &self->task;

    self->access.method = self->request.method;
    self->access.path = self->request.path;
    CLEANUP(buffer_free) buffer concealed = {0};
    outbound_describe_path(guard_scanner_conceal(owner->snapshot->guard, self->request.path, &concealed),
                           &self->logged_path);
    self->access.record.path = buffer_view(&self->logged_path);

    refusal why;
    why.reason = REASON_ALLOWED;
    status result = addressing_settle(through, &self->request, &self->access.to, &why);
    if (!result)
        result = addressing_find_override(&self->request, &self->access.override, &why);
    if (result)
        conclude(self, result, &why);
    else
        task_wake(&self->task);
    return STATUS_OK;
}
