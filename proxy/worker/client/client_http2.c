// A client that speaks HTTP/2 within a CONNECT.
#include "proxy/worker/client/client_state.h"
#include "proxy/worker/request/exchange.h"

// A stream with a bad head gets its own answer and its own record, and the others go on.
static void refuse_stream(client *self, stream *bad, const refusal *why) {
    access_state refused;
    access_begin(&refused, self->worker, &self->task, TRAFFIC_CONNECTION);
    refused.to = self->access.to;
    access_end(&refused, why);
    exchange_respond(bad, why, &self->access.to, false);
    bad->methods->release(bad);
}

static void start_exchanges(client *self) {
    entrance through = {&self->access.to, self->transport->tls != NULL};
    for (;;) {
        CLEANUP(http_head_free) http_head request = HTTP_HEAD_EMPTY;
        stream *arrived = NULL;
        refusal why;
        why.reason = REASON_ALLOWED;
        status result = http2_session_accept(self->http2, &arrived, &request, &why);
        if (result == STATUS_WAITING)
            return;
        self->served = true;
        if (result == STATUS_OK)
            result = exchange_start(&self->access, arrived, &through, &request);
        refusal_complete(&why, result);
        if (result)
            refuse_stream(self, arrived, &why);
    }
}

static status await_head(client *self, milliseconds began, refusal *why) {
    milliseconds left = began + CLIENT_PATIENCE - loop_now(self->task.loop);
    if (left <= 0)
        return refusal_set(why, REASON_CLIENT_TIMEOUT, "the client took more than %d s to send a head",
                           CLIENT_PATIENCE / 1000);
    task_set_deadline(&self->task, left);
    return STATUS_WAITING;
}

static status serve_streams(client *self, refusal *why) {
    uint64_t sent = self->transport->sent;
    status result = http2_session_run(self->http2, why);
    if (result == STATUS_NOT_FOUND)
        return client_part(self, why);
    if (result != STATUS_WAITING)
        return result;
    start_exchanges(self);
    // Each exchange has its own time-out and its own review.
    if (http2_session_is_in_use(self->http2)) {
        task_clear_deadline(&self->task);
        return STATUS_WAITING;
    }
    TRY(access_review(&self->access, why));
    milliseconds head_began = http2_session_head_began(self->http2);
    if (head_began)
        return await_head(self, head_began, why);
    if (!self->task.deadline || (self->served && self->transport->sent != sent))
        task_set_deadline(&self->task, access_settings(&self->access)->idle_timeout);
    return task_is_overdue(&self->task) ? client_enter(self, &client_closing, CLIENT_LINGER) : STATUS_WAITING;
}

static const client_phase serving_streams = {serve_streams, NULL};

status client_begin_http2(client *self) {
    TRY(http2_session_new(self->transport, true, &self->http2));
    return client_enter(self, &serving_streams, access_settings(&self->access)->idle_timeout);
}
