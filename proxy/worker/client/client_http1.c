// A client that sends HTTP/1 requests: to the proxy itself, or within a CONNECT.
#include "proxy/worker/client/client_state.h"
#include "proxy/worker/request/exchange.h"

void client_refuse_in_http1(client *self, const refusal *why) {
    // A CONNECT is found to be revoked only between requests, when there is no request to respond to.
    if (why->reason != REASON_REVOKED || !self->connected)
        exchange_respond(&self->http1.stream, why, self->access.to.port ? &self->access.to : NULL, true);
}

status client_begin_http1(client *self) {
    http1_stream_free(&self->http1);
    http1_stream_init(&self->http1, self->transport, true);
    self->awaits_head = true;
    return client_enter(self, &client_reading_requests, CLIENT_PATIENCE);
}

static status connect_http1(client *self, refusal *why) {
    return client_connect(self, SLICE("HTTP/1.1 200 Connection established\r\n\r\n"), why);
}

static const client_phase connecting = {connect_http1, client_refuse_in_http1};

static status start_connect(client *self, const http_head *request, refusal *why) {
    identity who = self->access.who;
    access_drop(&self->access);
    access_begin(&self->access, self->worker, &self->task, TRAFFIC_CONNECTION);
    self->access.who = who;
    TRY(addressing_settle_connect(request, &self->access.to, why));
    return client_enter(self, &connecting, access_settings(&self->access)->connect_timeout);
}

// A client may idle between requests, but once it has begun a head it must finish.
static status wait_for_request(client *self, refusal *why) {
    transport_flush(self->transport);
    bool begun = buffer_length(&self->transport->in) > 0;
    if (begun && !self->awaits_head) {
        self->awaits_head = true;
        task_set_deadline(&self->task, CLIENT_PATIENCE);
    }
    if (!task_is_overdue(&self->task))
        return STATUS_WAITING;
    if (begun)
        return refusal_set(why, REASON_CLIENT_TIMEOUT, "the client took more than %d s to send a head",
                           CLIENT_PATIENCE / 1000);
    return client_enter(self, &client_closing, CLIENT_LINGER);
}

static status start_request(client *self, refusal *why) {
    CLEANUP(http_head_free) http_head request = HTTP_HEAD_EMPTY;
    bool has_room = transport_has_room(self->transport);
    status result = has_room ? http1_stream_read_request(&self->http1, &request, why) : STATUS_WAITING;
    if (result == STATUS_WAITING)
        return wait_for_request(self, why);
    if (result == STATUS_NOT_FOUND)
        return client_part(self, why);
    TRY(result);
    self->http1.closes |= self->worker->draining && !slice_is(request.method, "CONNECT");
    if (!self->connected && (result = client_serve_page(self, &request, why)) != STATUS_NOT_FOUND)
        return result;
    if (!self->connected)
        TRY(client_identify_by_field(self, request.proxy_authorization, why));
    if (!self->connected && slice_is(request.method, "CONNECT"))
        return start_connect(self, &request, why);
    entrance through = {self->connected ? &self->access.to : NULL, self->transport->tls != NULL};
    TRY(exchange_start(&self->access, &self->http1.stream, &through, &request));
    self->in_exchange = self->served = true;
    self->awaits_head = false;
    task_clear_deadline(&self->task);
    return STATUS_WAITING;
}

static status read_requests(client *self, refusal *why) {
    // If the first request came with the handshake's end, the session's ticket can leave with the response.
    if (self->served || !self->transport->tls || !transport_receive(self->transport, memory_portion()))
        transport_flush(self->transport);
    if (self->http1.stream.user) {
        task_wake(self->http1.stream.user);
        return STATUS_WAITING;
    }
    if (self->in_exchange) {
        self->in_exchange = false;
        if (!http1_stream_recycle(&self->http1))
            return http1_stream_end_output(&self->http1) ? client_enter(self, &client_closing, CLIENT_LINGER)
                                                         : STATUS_NOT_FOUND;
        task_set_deadline(&self->task, access_settings(&self->access)->idle_timeout);
    }
    TRY(access_review(&self->access, why));
    return start_request(self, why);
}

const client_phase client_reading_requests = {read_requests, client_refuse_in_http1};
