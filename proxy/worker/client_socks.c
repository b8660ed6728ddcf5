// A client that asks for its connection in SOCKS5. From then on it is treated as after a CONNECT.
#include "proxy/wire/socks.h"
#include "proxy/worker/client_state.h"

static status read_message(client *self, bool is_request, refusal *why) {
    transport *wire = self->transport;
    transport_flush(wire);
    transport_receive(wire, TRANSPORT_WINDOW);
    slice input = buffer_view(&wire->in);
    status result = is_request ? socks_read_request(&input, &self->visit.to) : socks_read_greeting(&input);
    buffer_consume(&wire->in, buffer_length(&wire->in) - input.length);
    if (result != STATUS_OK && result != STATUS_WAITING)
        return refusal_set(why, result == STATUS_REFUSED ? REASON_PROTOCOL_REFUSED : REASON_MALFORMED_REQUEST,
                           "%s", status_message());
    if (result == STATUS_WAITING && wire->input != INPUT_OPEN)
        return STATUS_NOT_FOUND;
    if (result == STATUS_WAITING && task_is_overdue(&self->task))
        return refusal_set(why, REASON_CLIENT_TIMEOUT, "the client did not finish its SOCKS request in time");
    return result;
}

static socks_reply reply_for(reason cause) {
    switch (cause) {
    case REASON_PROTOCOL_REFUSED:
        return SOCKS_COMMAND_NOT_SUPPORTED;
    case REASON_DNS_FAILED:
    case REASON_ORIGIN_TIMEOUT:
        return SOCKS_HOST_UNREACHABLE;
    case REASON_CONNECT_FAILED:
        return SOCKS_CONNECTION_REFUSED;
    default:
        return reason_status(cause) == 403 ? SOCKS_NOT_ALLOWED : SOCKS_FAILED;
    }
}

static void refuse_request(client *self, const refusal *why) {
    socks_write_reply(reply_for(why->reason), &self->transport->out);
}

static status connect_socks(client *self, refusal *why) {
    CLEANUP(buffer_free) buffer granted = {0};
    socks_write_reply(SOCKS_SUCCEEDED, &granted);
    TRY(buffer_status(&granted));
    return client_connect(self, buffer_view(&granted), why);
}

static const client_phase connecting = {connect_socks, refuse_request};

static status read_request(client *self, refusal *why) {
    TRY(read_message(self, true, why));
    return client_enter(self, &connecting, visit_settings(&self->visit)->connect_timeout);
}

static const client_phase reading_request = {read_request, refuse_request};

static status read_greeting(client *self, refusal *why) {
    TRY(read_message(self, false, why));
    socks_write_method(true, &self->transport->out);
    return client_enter(self, &reading_request, CLIENT_PATIENCE);
}

static void refuse_greeting(client *self, const refusal *why) {
    (void)why;
    socks_write_method(false, &self->transport->out);
}

const client_phase client_greeting_in_socks = {read_greeting, refuse_greeting};
