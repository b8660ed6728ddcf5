#include "proxy/worker/request/exchange_oauth.h"

#include "proxy/channel/refresh_lock.h"
#include "proxy/filter/oauth/oauth_response.h"

enum { REQUEST_MAX = 64 << 10, RESPONSE_MAX = 256 << 10, RETRY_PAUSE = 50 };

typedef struct oauth_exchange {
    list_link link;
    exchange *owner;
    enum { READING, QUEUEING, SENDING, RECEIVING, STORING } step;
    lock_purpose purpose;
    lock_reply reply;
    bool may_hold_lock;
    milliseconds ends; // of the wait for the refresh lock, and then of the refresh lock
    buffer received;
    oauth_request request;
    oauth_response response;
} oauth_exchange;

static milliseconds time_left(const exchange *self) {
    return self->oauth->ends - loop_now(self->task.loop);
}

static void start_clock(exchange *self) {
    self->oauth->ends = loop_now(self->task.loop) + SECONDS(LOCK_SECONDS);
}

// Reads up to the end of a body. STATUS_TOO_LARGE at the ceiling of `out`.
static status collect(stream *from, buffer *out, refusal *why) {
    for (;;) {
        stream_event event;
        TRY(from->methods->peek(from, &event, why));
        if (event.kind != EVENT_DATA)
            return STATUS_OK;
        buffer_put(out, event.data);
        TRY(buffer_status(out));
        from->methods->consume(from, event.data.length);
    }
}

static status begin(exchange *self) {
    oauth_exchange *made = self->oauth = calloc(1, sizeof *made);
    if (!made)
        return failure_memory();
    *made = (oauth_exchange){.owner = self,
                             .received.ceiling = REQUEST_MAX,
                             .response = {.head = HTTP_HEAD_EMPTY, .text = {.ceiling = RESPONSE_MAX}}};
    list_append(&self->access.worker->oauth_exchanges, &made->link);
    start_clock(self);
    return STATUS_OK;
}

static status judge(exchange *self, refusal *why) {
    const snapshot *latest = self->access.snapshot;
    if (self->access.override.length)
        return refusal_set(why, REASON_SECRET_MISPLACED, "a token endpoint takes no method override");
    return oauth_request_judge(&self->oauth->request, &latest->endpoints, latest->credentials,
                               &self->access.to, &self->request, why);
}

static status want_lock(exchange *self) {
    CLEANUP(buffer_free) buffer fields = {0};
    pack_number(&fields, 8, self->access.record.id);
    pack_slice(&fields, slice_of(self->oauth->request.login));
    pack_number(&fields, 1, self->oauth->purpose);
    self->oauth->step = QUEUEING;
    self->oauth->reply = LOCK_PENDING;
    self->oauth->may_hold_lock = self->oauth->purpose != LOCK_TO_CATCH_UP;
    task_set_deadline(&self->task, time_left(self));
    TRY(channel_send(self->access.worker->keeper, MESSAGE_WANT_LOCK, &fields, -1));
    return STATUS_WAITING;
}

static status end_lock(exchange *self, oauth_tokens tokens) {
    CLEANUP(buffer_free) buffer fields = {0};
    pack_number(&fields, 8, self->access.record.id);
    pack_slice(&fields, tokens.access);
    pack_slice(&fields, tokens.refresh);
    pack_number(&fields, 4, tokens.lifetime);
    pack_slice(&fields, tokens.answer);
    TRY(channel_send(self->access.worker->keeper, MESSAGE_UNLOCK, &fields, -1));
    self->oauth->may_hold_lock = false;
    return STATUS_OK;
}

static status read_request(exchange *self, refusal *why) {
    oauth_exchange *held = self->oauth;
    if (time_left(self) <= 0)
        return refusal_set(why, REASON_CLIENT_TIMEOUT, "the client did not finish its request in time");
    task_set_deadline(&self->task, time_left(self));
    status result = collect(self->client, &held->received, why);
    if (result == STATUS_TOO_LARGE)
        return refusal_set(why, REASON_MALFORMED_REQUEST, "a token endpoint takes a body of at most %d bytes",
                           REQUEST_MAX);
    TRY(result);
    TRY(exchange_take_whole_body(self, &held->received, why));
    self->access.record.bytes_up = buffer_length(&held->received);
    TRY(oauth_request_read(&held->request, &self->request, buffer_view(&held->received), why));
    TRY(judge(self, why));
    held->purpose = held->request.is_login ? LOCK_TO_LOG_IN : LOCK_TO_REFRESH;
    return want_lock(self);
}

static status refuse_unstored(const exchange *self, refusal *why) {
    return refusal_set(
        why, REASON_TOKEN_NOT_STORED,
        "the vault cannot take new tokens of %s; the owner can see why with `stile log --events`",
        self->oauth->request.login);
}

static bool is_being_replaced(const worker *owner, const secret *access) {
    LIST_EACH (link, &owner->oauth_exchanges) {
        const oauth_exchange *each = CONTAINER_OF(link, oauth_exchange, link);
        if (each->step != READING && each->purpose == LOCK_TO_REFRESH &&
            strcmp(each->request.login, access->name) == 0)
            return true;
    }
    return false;
}

// An access token that this request may carry, and that this proxy or another may be about to replace.
static const secret *find_doubtful_token(const access_state *admitted) {
    const snapshot *latest = admitted->snapshot;
    for (size_t i = 0; i < latest->endpoints.count; i++) {
        const secret *access =
            credentials_named(latest->credentials, oauth_name_of(latest->endpoints.items[i]));
        if (access && secret_may_go(access, &admitted->to, admitted->method, admitted->path) &&
            (oauth_has_expired(access, clock_wall()) || is_being_replaced(admitted->worker, access)))
            return access;
    }
    return NULL;
}

static status await_lock(exchange *self, refusal *why) {
    if (self->oauth->reply == LOCK_FAILED)
        return refuse_unstored(self, why);
    if (self->oauth->reply == LOCK_DONE)
        return STATUS_OK;
    if (time_left(self) <= 0)
        return refusal_set(why, REASON_OVERLOADED, "other requests for tokens kept it waiting too long");
    return self->oauth->reply == LOCK_BUSY && task_is_overdue(&self->task) ? want_lock(self) : STATUS_WAITING;
}

static status admit_first(exchange *self, refusal *why) {
    if (oauth_endpoints_guard(&self->access.snapshot->endpoints, &self->access.to, self->request.path)) {
        TRY(begin(self));
        TRY(exchange_invite_body(self));
        return read_request(self, why);
    }
    const secret *access = self->has_latest_tokens ? NULL : find_doubtful_token(&self->access);
    if (!access)
        return STATUS_OK;
    TRY(begin(self));
    self->oauth->purpose = LOCK_TO_CATCH_UP;
    text_format(self->oauth->request.login, sizeof self->oauth->request.login, "%s", access->name);
    return want_lock(self);
}

status exchange_oauth_admit(exchange *self, refusal *why) {
    if (self->oauth && self->oauth->purpose == LOCK_TO_CATCH_UP) {
        if (await_lock(self, why) == STATUS_WAITING)
            return STATUS_WAITING;
        // Whatever came of it, the origin is the judge of the token.
        exchange_oauth_end(self);
        task_clear_deadline(&self->task);
        self->has_latest_tokens = true;
    }
    if (!self->oauth)
        return admit_first(self, why);
    if (self->oauth->step == READING)
        return read_request(self, why);
    if (self->oauth->step == QUEUEING) {
        TRY(await_lock(self, why));
        self->oauth->step = SENDING;
        start_clock(self);
        task_clear_deadline(&self->task);
    }
    return judge(self, why); // the secrets may have changed during the wait
}

status exchange_oauth_prepare(exchange *self, refusal *why) {
    oauth_exchange *held = self->oauth;
    const credentials *secrets = self->snapshot->credentials;
    TRY(oauth_request_write(&held->request, secrets, &self->access.to, &self->request, &self->sent_body,
                            &self->notes, why));
    exchange_publish_notes(self);
    const secret *access = credentials_named(secrets, slice_of(held->request.login));
    // Clients that saw one token expire each ask for another, and each new one could end the one before.
    if (access && held->purpose == LOCK_TO_REFRESH &&
        oauth_response_recall(&held->response, access, held->request.asked)) {
        held->step = STORING;
        self->phase = EXCHANGE_RELAYING;
        return STATUS_OK;
    }
    self->phase = EXCHANGE_CONNECTING;
    task_set_deadline(&self->task, access_settings(&self->access)->connect_timeout);
    return STATUS_OK;
}

static status refuse_response(status result, refusal *why) {
    if (result != STATUS_INVALID && result != STATUS_TOO_LARGE)
        return result;
    return refusal_set(why, REASON_UNREADABLE_RESPONSE, "its response could not be cleared of tokens: %s",
                       status_message());
}

static status receive_head(exchange *self, refusal *why) {
    stream_event event;
    TRY(self->origin->methods->peek(self->origin, &event, why));
    self->can_resend = false;
    if (event.kind != EVENT_HEAD || event.head->status == 101)
        return failure(STATUS_INVALID, "it switches protocols");
    if (event.head->status >= 200) {
        TRY(oauth_response_take_head(&self->oauth->response, event.head));
        self->oauth->step = RECEIVING;
    }
    self->origin->methods->consume(self->origin, 0);
    task_wake(&self->task);
    return STATUS_WAITING;
}

static status receive_body(exchange *self, refusal *why) {
    oauth_exchange *held = self->oauth;
    oauth_tokens tokens;
    TRY(collect(self->origin, &held->response.text, why));
    TRY(oauth_response_read(&held->response, &tokens));
    held->step = STORING;
    held->reply = tokens.access.length || tokens.refresh.length ? LOCK_PENDING : LOCK_DONE;
    // The tokens matter more than the chance to repeat the answer.
    CLEANUP(buffer_free) buffer saved = {.ceiling = OAUTH_ANSWER_MAX};
    if (tokens.access.length && held->purpose == LOCK_TO_REFRESH &&
        oauth_response_save(&held->response, held->request.asked, &saved) == STATUS_OK)
        tokens.answer = buffer_view(&saved);
    return end_lock(self, tokens);
}

static status respond(exchange *self, refusal *why) {
    oauth_response *response = &self->oauth->response;
    const snapshot *today = access_latest(&self->access);
    const credentials *latest = (today ? today : self->snapshot)->credentials;
    slice name = slice_of(self->oauth->request.login);
    const secret *access = credentials_named(latest, name);
    oauth_login login;
    if (self->oauth->reply != LOCK_DONE || !access ||
        oauth_find(credentials_secrets(latest), name, access->project, &login))
        return refuse_unstored(self, why);
    TRY(oauth_response_rewrite(response, &login));
    TRY(oauth_response_redact(response, self->snapshot->credentials));
    TRY(oauth_response_redact(response, latest));
    self->access.record.status = (uint16_t)response->head.status;
    self->access.record.bytes_down = buffer_length(&response->text);
    self->response_began = true;
    TRY(self->client->methods->send_head(self->client, &response->head));
    self->client->methods->send_data(self->client, buffer_view(&response->text));
    self->client->methods->send_end(self->client, NULL, false);
    self->response_ended = true;
    return STATUS_OK;
}

status exchange_oauth_relay(exchange *self, refusal *why) {
    oauth_exchange *held = self->oauth;
    if (held->step == STORING)
        return held->reply == LOCK_PENDING ? STATUS_WAITING : respond(self, why);
    if (time_left(self) <= 0)
        return refusal_set(why, REASON_ORIGIN_TIMEOUT, "it did not answer within %d seconds", LOCK_SECONDS);
    task_set_deadline(&self->task, time_left(self));
    if (!self->request_ended)
        self->origin->methods->send_end(self->origin, NULL, false);
    self->request_ended = true;
    if (held->step == SENDING)
        return refuse_response(receive_head(self, why), why);
    TRY(refuse_response(receive_body(self, why), why));
    task_wake(&self->task);
    return STATUS_WAITING;
}

void exchange_oauth_end(exchange *self) {
    if (!self->oauth)
        return;
    // If this is lost, the keeper ends the refresh lock when its time is up.
    if (self->oauth->may_hold_lock && end_lock(self, (oauth_tokens){0}))
        self->oauth->may_hold_lock = false;
    list_remove(&self->oauth->link);
    buffer_free(&self->oauth->received);
    oauth_request_free(&self->oauth->request);
    oauth_response_free(&self->oauth->response);
    free(TAKE(self->oauth));
}

status exchange_oauth_take_reply(worker *owner, unpacker *fields) {
    uint64_t id = unpack_number(fields, 8);
    lock_reply reply = (lock_reply)unpack_number(fields, 1);
    LIST_EACH (link, &owner->oauth_exchanges) {
        oauth_exchange *each = CONTAINER_OF(link, oauth_exchange, link);
        if (each->owner->access.record.id != id)
            continue;
        each->reply = reply;
        if (reply == LOCK_BUSY)
            task_set_deadline(&each->owner->task, RETRY_PAUSE);
        else
            task_wake(&each->owner->task);
    }
    return unpack_is_done(fields) ? STATUS_OK : failure(STATUS_INVALID, "a malformed reply about a turn");
}
