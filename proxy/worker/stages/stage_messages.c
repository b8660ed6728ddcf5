// Judges each message of a WebSocket as a request of its own, where the rules are about actions or rates. A
// message that is refused gets an error in its own protocol, or else ends the connection.
#include "proxy/actions/tool_listing.h"
#include "proxy/worker/access/rate.h"
#include "proxy/worker/inquiry/telling.h"
#include "proxy/worker/stages/message_queue.h"

typedef struct {
    message_queue sent;
    bool is_judging; // these two are of the message that is whole
    access_state access;
    inquiry inquiry;
    // The origin's messages are gathered too, if one of stile's may have to go between them.
    bool gathers_received;
    websocket_gatherer received;
    buffer passed;
} message_judge;

static status open_frames(void *state, stage_context *context, refusal *why) {
    (void)why;
    CLEANUP(action_needs_free) action_needs needs = {0};
    if (context->upgraded && access_latest(&context->access))
        TRY(inquiry_find_needs(&context->access, &needs));
    if (!needs.topics)
        return STATUS_OK;
    message_judge *self = *(message_judge **)state = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->sent.gatherer.frames.masked = true;
    self->gathers_received = needs.topics & (TOPIC_GRAPHQL | TOPIC_MCP);
    return STATUS_OK;
}

static void begin_message(message_judge *self, const access_state *connection) {
    access_begin(&self->access, connection->worker, connection->task, TRAFFIC_REQUEST);
    self->access.to = connection->to;
    self->access.who = connection->who;
    self->access.method = connection->method;
    self->access.override = connection->override;
    self->access.path = connection->path;
    self->access.has_body = true;
    self->access.record.path = connection->record.path;
    self->access.inherited = connection->decision.about_request ? ANSWER_NONE : connection->decision.answer;
    self->is_judging = true;
}

static bool does_something(const action_list *all) {
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].kind != ACTION_PLAIN && all->items[i].kind != ACTION_HANDSHAKE)
            return true;
    return all->holds.length || all->cause.length;
}

// `why` is NULL if it passed. Only a message that does something has a record then.
static void end_message(message_judge *self, const refusal *why) {
    if (why || does_something(&self->inquiry.reading.actions))
        access_end(&self->access, why);
    access_drop(&self->access);
    inquiry_free(&self->inquiry);
    self->is_judging = false;
}

static status read_message(message_judge *self, stage_context *context, slice text, refusal *why) {
    access_state *access = &self->access;
    CLEANUP(action_needs_free) action_needs needs = {0};
    TRY(inquiry_find_needs(access, &needs));
    inquiry_renew(&self->inquiry, access, &needs);
    if (!inquiry_has_read(&self->inquiry)) {
        action_source source = inquiry_describe(&self->inquiry, access, &context->request);
        source.has_body = source.is_message = source.is_whole = true;
        source.body = text;
        TRY(inquiry_read(&self->inquiry, access, source));
        if (!does_something(access->actions)) // the answer that opened the connection covers it
            access->once = context->access.once;
    }
    return inquiry_resolve(&self->inquiry, access, &context->request, why);
}

// The connection's secrets were swapped in as it opened, and so serve each message.
static status check_pins(const message_judge *self, const stage_context *context, refusal *why) {
    const access_state *access = &self->access;
    for (slice names = buffer_view(&context->notes.used); names.length;) {
        const secret *each = credentials_named(context->snapshot->credentials, slice_cut(&names, ','));
        if (each && !secret_may_go(each, &access->to, access->method, access->path, access->repositories))
            return refusal_set(
                why, REASON_SECRET_MISPLACED,
                "the secret %s serves only messages about the repositories that it is pinned to", each->name);
    }
    return STATUS_OK;
}

static status judge(message_judge *self, stage_context *context, slice text, refusal *why) {
    access_state *access = &self->access;
    TRY(access_review(access, why));
    TRY(access->admitted || !access_latest(access) ? STATUS_OK : read_message(self, context, text, why));
    TRY(access_admit(access, why));
    TRY(check_pins(self, context, why));
    return rate_take(access, why);
}

// STATUS_NOT_FOUND if its protocol has no way to say so.
static status tell_client(message_judge *self, stage_context *context, const refusal *why) {
    CLEANUP(action_reply_free) action_reply reply = {0};
    CLEANUP(buffer_free) buffer frame = {0};
    TRY(telling_write_refusal(&self->inquiry.reading, &self->access, &context->request, why, &reply));
    if (!reply.media_type || !self->gathers_received)
        return STATUS_NOT_FOUND;
    websocket_write_header(true, WEBSOCKET_TEXT, buffer_length(&reply.body), &frame);
    buffer_put(&frame, buffer_view(&reply.body));
    TRY(buffer_status(&frame));
    context->client->methods->send_data(context->client, buffer_view(&frame));
    return STATUS_OK;
}

static status take_message(void *state, stage_context *context, buffer *text, bool *is_dropped,
                           refusal *why) {
    message_judge *self = state;
    // There must be a place for a refusal, or a client that did not read could pile them up.
    if (self->gathers_received &&
        (websocket_is_passing(&self->received) || !context->client->methods->has_room(context->client)))
        return STATUS_WAITING;
    if (!self->is_judging)
        begin_message(self, &context->access);
    status result = judge(self, context, buffer_view(text), why);
    if (result == STATUS_WAITING)
        return result;
    refusal_complete(why, result);
    *is_dropped = result && tell_client(self, context, why) == STATUS_OK;
    end_message(self, result ? why : NULL);
    if (*is_dropped)
        why->reason = REASON_ALLOWED;
    return *is_dropped || !result ? STATUS_OK : STATUS_REFUSED;
}

static status take_sent(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    (void)context, (void)why;
    message_judge *self = *(message_judge **)state;
    TRY(self ? message_queue_take(&self->sent, piece) : STATUS_OK);
    stage_pass(piece);
    return STATUS_OK;
}

static status give_sent(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    message_judge *self = *(message_judge **)state;
    return self ? message_queue_give(&self->sent, take_message, self, context, piece, why) : STATUS_WAITING;
}

static bool is_denied(slice name, void *access) {
    return telling_denies_tool(access, SLICE("GET"), name);
}

static status take_received(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    message_judge *self = *(message_judge **)state;
    if (!self || !self->gathers_received) {
        stage_pass(piece);
        return STATUS_OK;
    }
    buffer_clear(&self->passed);
    if (websocket_gather(&self->received, &piece->in, MEMORY_HOLD_MAX, &self->passed))
        return refusal_set(why, REASON_UNREADABLE_RESPONSE, "%s", status_message());
    if (self->received.is_whole) {
        buffer text = self->received.message;
        self->received.message = (buffer){0};
        tool_listing_edit((tool_filter){is_denied, &context->access}, buffer_view(&text),
                          &self->received.message);
        buffer_free(&text);
        TRY(buffer_status(&self->received.message));
        websocket_release(&self->received, &self->passed);
    }
    if (context->holds_input)
        task_wake(context->access.task);
    piece->out = buffer_view(&self->passed);
    return buffer_status(&self->passed);
}

static void weigh(const void *state, stage_usage *usage) {
    const message_judge *self = *(message_judge *const *)state;
    if (self)
        message_queue_weigh(&self->sent, usage);
}

static void rest(void *state) {
    message_judge *self = *(message_judge **)state;
    if (!self)
        return;
    message_queue_rest(&self->sent);
    buffer_free(&self->passed);
}

static void release(void *state, stage_context *context) {
    (void)context;
    message_judge *self = *(message_judge **)state;
    if (!self)
        return;
    refusal why;
    refusal_set(&why, REASON_CLIENT_CLOSED, "its connection ended before the message was sent");
    if (self->is_judging)
        end_message(self, &why);
    message_queue_free(&self->sent);
    buffer_free(&self->received.message);
    buffer_free(&self->passed);
    free(self);
}

const stage stage_messages = {
    sizeof(message_judge *),
    .open = open_frames,
    .request = {.data = take_sent, .queued = give_sent},
    .response = {.data = take_received},
    .weigh = weigh,
    .rest = rest,
    .free = release,
};
