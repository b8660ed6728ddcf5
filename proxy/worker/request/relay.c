#include "proxy/worker/request/relay.h"

#include "proxy/filter/upgrade.h"

// A full queue usually ends a turn. EVENTS_PER_TURN bounds the turn when input produces no output.
enum { EVENTS_PER_TURN = 256, PIECE = 16 << 10 };
// How much of a streamed body is kept for a retry. An origin with a low stream limit refuses the rest of a
// burst of requests. By then each may have sent a default window, its stream's buffer and one more read.
enum { RESEND_MAX = 512 << 10 };

static stage_context *context_of(const request_relay *self) {
    return &self->pipeline->context;
}

static void restart_clock(const request_relay *self) {
    const access_state *access = &context_of(self)->access;
    task_set_deadline(access->task, access_settings(access)->idle_timeout);
}

status request_relay_start(request_relay *self, stream *origin, bool may_resend) {
    stage_context *context = context_of(self);
    self->origin = origin;
    self->can_resend = may_resend && (origin->reused || origin->multiplexed);
    self->request_ended = self->hung_up = false;
    context->access.record.bytes_up -= self->held_sent;
    self->held_sent = 0;
    self->memory->held_body = context->holds_body && !context->is_taken_over ? BODY_UNSENT : 0;
    self->sent_body.ceiling = RESEND_MAX;
    restart_clock(self);
    TRY(origin->methods->send_head(origin, &context->request));
    origin->methods->send_data(origin,
                               buffer_view(context->is_taken_over ? &context->body : &self->sent_body));
    return STATUS_OK;
}

static void drop_held(request_relay *self) {
    self->held_sent = 0;
    buffer_free(&context_of(self)->body);
}

// False if there is no more of a held body.
static bool send_held(request_relay *self) {
    stage_context *context = context_of(self);
    slice piece = slice_head(slice_after(buffer_view(&context->body), self->held_sent), PIECE);
    if (!piece.length)
        return false;
    self->origin->methods->send_data(self->origin, piece);
    self->held_sent += piece.length;
    context->access.record.bytes_up += piece.length;
    if (self->held_sent < buffer_length(&context->body))
        return true;
    self->memory->held_body = 0;
    self->can_resend &= self->held_sent <= HOLD_SMALL || !memory_is_short();
    if (!self->can_resend)
        drop_held(self);
    request_memory_note(self->memory, false);
    return true;
}

static status send_up(void *context, slice data, refusal *why) {
    (void)why;
    request_relay *self = context;
    self->origin->methods->send_data(self->origin, data);
    size_t kept = buffer_length(&self->sent_body) + data.length;
    self->can_resend &= kept <= (memory_is_spent() ? HOLD_SMALL : RESEND_MAX);
    if (self->can_resend)
        buffer_put(&self->sent_body, data);
    else
        buffer_free(&self->sent_body);
    context_of(self)->access.record.bytes_up += data.length;
    return STATUS_OK;
}

static status move_request(request_relay *self, refusal *why) {
    if (self->request_ended || !self->origin->methods->has_room(self->origin))
        return STATUS_WAITING;
    if (send_held(self))
        return STATUS_OK;
    const body_sink sink = {TO_ORIGIN, send_up, self};
    bool has_more = false;
    status queued = pipeline_send_queued(self->pipeline, &sink, &has_more, why);
    if (!queued && !has_more) // others may have a turn before a WebSocket starts on its next message
        request_memory_note(self->memory, false);
    if (queued != STATUS_WAITING || context_of(self)->holds_input)
        return queued;
    stream *client = context_of(self)->client;
    stream_event event;
    TRY(request_memory_await(self->memory, TO_ORIGIN, client));
    TRY(pipeline_move(self->pipeline, client, &sink, &event, why));
    if (event.kind != EVENT_END)
        return STATUS_OK;
    TRY(pipeline_end(self->pipeline, &sink, event.head, why));
    self->origin->methods->send_end(self->origin, event.head, false);
    self->request_ended = true;
    return STATUS_OK;
}

static status switch_to_frames(request_relay *self, http_head *head, refusal *why) {
    stage_context *context = context_of(self);
    if (upgrade_check_acceptance(&context->request, head))
        return refusal_set(why, REASON_MALFORMED_RESPONSE, "%s", status_message());
    head->upgrade = context->request.upgrade;
    context->upgraded = true;
    self->request_ended = false;
    task_wake(context->access.task);
    return pipeline_open(self->pipeline, why);
}

static status forward_head(request_relay *self, http_head *head, refusal *why) {
    stage_context *context = context_of(self);
    self->can_resend = false;
    buffer_free(&self->sent_body);
    if (self->held_sent == buffer_length(&context->body))
        drop_held(self);
    if (head->status == 101)
        TRY(switch_to_frames(self, head, why));
    else
        head->upgrade = SLICE("");
    TRY(pipeline_respond(self->pipeline, head, why));
    if (head->status >= 200 || context->upgraded) {
        context->access.record.status = (uint16_t)head->status;
        self->origin_closes = head->closes || context->upgraded;
        self->response_began = true;
    }
    head->closes &= !self->request_ended && context->request.has_body;
    TRY(context->client->methods->send_head(context->client, head));
    self->origin->methods->consume(self->origin, 0);
    return STATUS_OK;
}

static status send_down(void *shared, slice data, refusal *why) {
    (void)why;
    stage_context *context = shared;
    context->client->methods->send_data(context->client, data);
    context->access.record.bytes_down += data.length;
    return STATUS_OK;
}

static status move_response(request_relay *self, refusal *why) {
    stream *client = context_of(self)->client;
    if (self->response_ended || !client->methods->has_room(client))
        return STATUS_WAITING;
    const body_sink sink = {TO_CLIENT, send_down, context_of(self)};
    stream_event event;
    TRY(request_memory_await(self->memory, TO_CLIENT, self->origin));
    TRY(pipeline_move(self->pipeline, self->origin, &sink, &event, why));
    if (event.kind != EVENT_END)
        return event.kind == EVENT_HEAD ? forward_head(self, event.head, why) : STATUS_OK;
    TRY(pipeline_end(self->pipeline, &sink, event.head, why));
    client->methods->send_end(client, event.head, event.unconfirmed);
    self->response_ended = true;
    return STATUS_OK;
}

// Gives STATUS_OK if anything moved, and STATUS_WAITING if nothing did.
static status move_all(request_relay *self, status (*move)(request_relay *, refusal *), refusal *why) {
    for (int moved = 0; moved < EVENTS_PER_TURN; moved++) {
        status result = move(self, why);
        if (result)
            return result == STATUS_WAITING && moved ? STATUS_OK : result;
    }
    task_wake(context_of(self)->access.task);
    return STATUS_OK;
}

// The origin learns of a half-close as it would have without stile, and decides whether to answer.
static status follow_client(request_relay *self, refusal *why) {
    peer_state client = context_of(self)->client->methods->peer(context_of(self)->client);
    if (client == PEER_PRESENT || (client == PEER_HUNG_UP && (!self->request_ended || self->hung_up)))
        return STATUS_OK;
    self->hung_up = true;
    if (client == PEER_HUNG_UP && self->origin->methods->hang_up(self->origin))
        return STATUS_OK;
    return refusal_set(why, REASON_CLIENT_CLOSED, "the client left before the response was whole");
}

// After an early response the rest of the request goes on, for as long as the origin takes it.
// HTTP/2 can stop an upload and keep the connection. HTTP/1 cannot, so there the rest is read and dropped.
static bool is_over(const request_relay *self) {
    if (!self->response_ended || self->request_ended || self->origin_closes)
        return self->response_ended;
    bool drops_rest = self->origin->multiplexed && !context_of(self)->client->multiplexed;
    return !drops_rest && self->origin->methods->peer(self->origin) != PEER_PRESENT;
}

static status refuse_idle(const request_relay *self, refusal *why) {
    const char *cause = "nothing was sent either way for the whole of `timeout idle`";
    size_t held = pipeline_weigh(self->pipeline).held_back;
    if (!held)
        return refusal_set(why, REASON_ORIGIN_TIMEOUT, "%s", cause);
    return refusal_set(why, REASON_ORIGIN_TIMEOUT,
                       "%s, while %zu bytes were held back as the possible start of a secret", cause, held);
}

static status run_both_ways(request_relay *self, refusal *why) {
    status up = move_all(self, move_request, why);
    if (up != STATUS_WAITING)
        TRY(up);
    status down = move_all(self, move_response, why);
    if (down != STATUS_WAITING)
        TRY(down);
    if (is_over(self))
        return STATUS_OK;
    if (!self->response_ended) // a client that has its answer may leave the last of its request behind
        TRY(follow_client(self, why));
    self->memory->has_moved |= up == STATUS_OK || down == STATUS_OK;
    if (self->memory->has_moved)
        restart_clock(self);
    return task_is_overdue(context_of(self)->access.task) ? refuse_idle(self, why) : STATUS_WAITING;
}

static status send_answer(request_relay *self, const http_head *head, slice body) {
    stage_context *context = context_of(self);
    context->access.record.status = (uint16_t)head->status;
    context->access.record.bytes_down = body.length;
    self->response_began = true;
    TRY(context->client->methods->send_head(context->client, head));
    context->client->methods->send_data(context->client, body);
    context->client->methods->send_end(context->client, NULL, false);
    self->response_ended = true;
    return STATUS_OK;
}

// Gives the stage that has taken over one event of the response, or the client that stage's answer.
static status move_to_stage(request_relay *self, refusal *why) {
    const http_head *head = NULL;
    slice body = {0};
    status result =
        self->response_ended ? STATUS_WAITING : pipeline_answer(self->pipeline, &head, &body, why);
    if (result != STATUS_WAITING)
        return result ? result : send_answer(self, head, body);
    if (!self->origin || self->origin_ended)
        return STATUS_WAITING;
    if (!self->request_ended)
        self->origin->methods->send_end(self->origin, NULL, false);
    self->request_ended = true;
    stream_event event;
    TRY(self->origin->methods->peek(self->origin, &event, why));
    self->can_resend = false;
    self->origin_ended = event.kind == EVENT_END;
    TRY(pipeline_receive(self->pipeline, &event, why));
    if (!self->origin_ended)
        self->origin->methods->consume(self->origin, event.kind == EVENT_DATA ? event.data.length : 0);
    return STATUS_OK;
}

status request_relay_run(request_relay *self, refusal *why) {
    if (!context_of(self)->is_taken_over)
        return run_both_ways(self, why);
    TRY(move_all(self, move_to_stage, why));
    return self->response_ended ? STATUS_OK : STATUS_WAITING;
}

void request_relay_stop(request_relay *self) {
    if (self->origin)
        self->origin->methods->release(self->origin);
    self->origin = NULL;
}

void request_relay_free(request_relay *self) {
    request_relay_stop(self);
    buffer_free(&self->sent_body);
}
