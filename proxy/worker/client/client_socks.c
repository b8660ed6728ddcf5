// A client that asks for its connection in SOCKS5. From then on it is treated as after a CONNECT.
#include "proxy/wire/socks.h"
#include "proxy/worker/client/client_state.h"

typedef status message_reader(client *self, slice *input);

static status read_message(client *self, message_reader *take, refusal *why) {
    transport *wire = self->transport;
    transport_flush(wire);
    transport_receive(wire, TRANSPORT_WINDOW);
    slice input = buffer_view(&wire->in);
    status result = take(self, &input);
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

static status take_request(client *self, slice *input) {
    return socks_read_request(input, &self->access.to);
}

static status read_request(client *self, refusal *why) {
    TRY(read_message(self, take_request, why));
    return client_enter(self, &connecting, access_settings(&self->access)->connect_timeout);
}

static const client_phase reading_request = {read_request, refuse_request};

static status see_login(client *self, slice *input) {
    (void)self;
    return socks_read_login(&(slice){input->data, input->length}, &(slice){0}, &(slice){0});
}

static status read_login(client *self, refusal *why) {
    TRY(read_message(self, see_login, why));
    buffer *in = &self->transport->in;
    slice input = buffer_view(in), user, password;
    TRY(socks_read_login(&input, &user, &password));
    TRY(client_identify(self, password.length ? password : user, why));
    buffer_consume(in, buffer_length(in) - input.length);
    socks_write_login_result(true, &self->transport->out);
    return client_enter(self, &reading_request, CLIENT_PATIENCE);
}

static void refuse_login(client *self, const refusal *why) {
    (void)why;
    socks_write_login_result(false, &self->transport->out);
}

static const client_phase logging_in = {read_login, refuse_login};

static status take_greeting(client *self, slice *input) {
    slice methods;
    TRY(socks_read_greeting(input, &methods));
    bool logs_in = self->worker->snapshot->client_count && slice_contains(methods, SOCKS_PASSWORD);
    if (!logs_in && self->needs_token)
        return failure(STATUS_REFUSED, "it needs a token from `stile client add`, as the SOCKS password");
    if (!logs_in && !slice_contains(methods, SOCKS_NO_LOGIN))
        return failure(STATUS_REFUSED, "the SOCKS client insists on logging in; give it no user name");
    socks_write_method(logs_in ? SOCKS_PASSWORD : SOCKS_NO_LOGIN, &self->transport->out);
    return client_enter(self, logs_in ? &logging_in : &reading_request, CLIENT_PATIENCE);
}

static status read_greeting(client *self, refusal *why) {
    return read_message(self, take_greeting, why);
}

static void refuse_greeting(client *self, const refusal *why) {
    (void)why;
    socks_write_method(SOCKS_NO_METHOD, &self->transport->out);
}

const client_phase client_greeting_in_socks = {read_greeting, refuse_greeting};
