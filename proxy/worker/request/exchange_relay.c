#include "proxy/worker/request/exchange_state.h"

#include "proxy/filter/upgrade.h"

// Each side's queue fills before a turn could grow long, except where input yields no output.
enum { EVENTS_PER_TURN = 256 };
// Up to this much leaves an origin in one piece. More may have gaps, which are no pause.
enum { BURST_SMALL = 1 << 10 };

static status end_request(exchange *self, const stream_event *event, refusal *why) {
    http_head *trailers = event->head;
    // No value is swapped into a trailer, but a stand-in or a stranger's key is no more welcome there than in
    // a head.
    if (trailers->field_count) {
        TRY(exchange_take_head(self, trailers, why));
        TRY(outbound_prepare(self->snapshot->credentials, &self->access.to, false, trailers, &self->notes,
                             why));
    }
    exchange_publish_notes(self);
    TRY(exchange_end_body(self, why));
    self->origin->methods->send_end(self->origin, trailers, false);
    self->request_ended = true;
    return STATUS_OK;
}

static status move_request(exchange *self, refusal *why) {
    if (self->request_ended || !self->origin->methods->has_room(self->origin))
        return STATUS_WAITING;
    if (exchange_send_held(self))
        return STATUS_OK;
    if (buffer_length(&self->unedited))
        return exchange_edit_frames(self, why);
    stream_event event;
    TRY(exchange_await_request_memory(self));
    TRY(exchange_peek_request(self, &event, why));
    if (event.kind == EVENT_END)
        return end_request(self, &event, why);
    if (self->upgraded && self->edits_messages)
        buffer_put(&self->unedited, event.data);
    else
        TRY(exchange_send_body(self, event.data, why));
    exchange_consume_request(self);
    return buffer_status(&self->unedited);
}

static status refuse_unreadable(status result, refusal *why) {
    if (result == STATUS_OK || result == STATUS_NO_MEMORY)
        return result;
    return refusal_set(why, REASON_UNREADABLE_RESPONSE, "its response could not be cleared of secrets: %s",
                       status_message());
}

static status switch_to_frames(exchange *self, http_head *head, refusal *why) {
    if (upgrade_check_acceptance(&self->request, head))
        return refusal_set(why, REASON_MALFORMED_RESPONSE, "%s", status_message());
    head->upgrade = self->request.upgrade;
    self->upgraded = self->client_frames.masked = true;
    self->request_ended = false;
    task_wake(&self->task);
    TRY(exchange_open_intake(self, why));
    return body_filter_for_frames(self->snapshot->credentials, NULL, &self->filter);
}

static status forward_head(exchange *self, http_head *head, refusal *why) {
    const credentials *secrets = self->snapshot->credentials;
    self->can_resend = false;
    buffer_free(&self->sent_body);
    if (self->held_sent == buffer_length(&self->held_body))
        exchange_drop_held(self);
    bool final = head->status >= 200 || head->status == 101;
    if (head->status == 101) {
        TRY(switch_to_frames(self, head, why));
    } else {
        head->upgrade = SLICE("");
        TRY(final ? refuse_unreadable(body_filter_new(secrets, self->codings, head, &self->filter), why)
                  : STATUS_OK);
    }
    if (final && !body_filter_window(self->filter))
        exchange_give_up_window(self);
    http_head_remove(head, "alt-svc"); // it would send the client round the proxy, by QUIC or to another host
    TRY(refuse_unreadable(inbound_redact_head(secrets, head), why));
    if (final) {
        self->access.record.status = (uint16_t)head->status;
        self->origin_closes = head->closes || self->upgraded;
        self->response_began = true;
    }
    head->closes &= !self->request_ended && self->request.has_body;
    TRY(self->client->methods->send_head(self->client, head));
    self->origin->methods->consume(self->origin, 0);
    return STATUS_OK;
}

static void send_down(exchange *self, slice data) {
    self->client->methods->send_data(self->client, data);
    self->access.record.bytes_down += data.length;
}

static status forward_data(exchange *self, slice data, refusal *why) {
    slice rest = data, safe = data;
    if (self->filter)
        TRY(refuse_unreadable(body_filter_next(self->filter, &rest, &safe), why));
    else
        rest.length = 0;
    send_down(self, safe);
    self->filter_has_more = self->filter && safe.length && !rest.length;
    self->burst += data.length - rest.length;
    self->origin->methods->consume(self->origin, data.length - rest.length);
    return STATUS_OK;
}

static status end_response(exchange *self, const stream_event *event, refusal *why) {
    slice tail = {0};
    if (self->filter)
        TRY(refuse_unreadable(body_filter_finish(self->filter, &tail), why));
    if (tail.length) {
        send_down(self, tail);
        return STATUS_OK;
    }
    if (event->head->field_count)
        TRY(refuse_unreadable(inbound_redact_head(self->snapshot->credentials, event->head), why));
    self->client->methods->send_end(self->client, event->head, event->unconfirmed);
    self->response_ended = true;
    return STATUS_OK;
}

// A frame that claims to end inside a value lets its start out, so a gap in transit must not pass for a
// pause. Framed protocols answer a POST. Anything else may be a stored file that the agent wrote, and can
// wait.
static milliseconds least_pause(const exchange *self) {
    if (!slice_is(self->request.method, "POST"))
        return STALL_ROUND_TRIP;
    return self->burst > BURST_SMALL ? STALL_GAP : 0;
}

// The origin may send no more until the client has answered what it has sent.
static status pause_response(exchange *self, refusal *why) {
    milliseconds least = least_pause(self);
    if (least && !stall_has_lasted(&self->download_stall, &self->access, least))
        return STATUS_WAITING;
    self->burst = 0;
    slice safe;
    TRY(refuse_unreadable(body_filter_pause(self->filter, &safe), why));
    if (safe.length) {
        send_down(self, safe);
        return STATUS_OK;
    }
    stall_report_later(&self->download_stall, &self->access, false, body_filter_awaited(self->filter));
    return STATUS_WAITING;
}

static status move_response(exchange *self, refusal *why) {
    if (self->response_ended || !self->client->methods->has_room(self->client))
        return STATUS_WAITING;
    TRY(exchange_await_response_memory(self));
    if (self->filter_has_more)
        return forward_data(self, SLICE(""), why);
    stream_event event;
    status result = self->origin->methods->peek(self->origin, &event, why);
    if (result == STATUS_WAITING && self->filter)
        return pause_response(self, why);
    TRY(result);
    stall_end(&self->download_stall);
    if (event.kind == EVENT_HEAD)
        return forward_head(self, event.head, why);
    return event.kind == EVENT_DATA ? forward_data(self, event.data, why) : end_response(self, &event, why);
}

// Gives STATUS_OK if anything moved, and STATUS_WAITING if nothing did.
static status move_all(exchange *self, status (*move)(exchange *, refusal *), refusal *why) {
    for (int moved = 0; moved < EVENTS_PER_TURN; moved++) {
        status result = move(self, why);
        if (result)
            return result == STATUS_WAITING && moved ? STATUS_OK : result;
    }
    task_wake(&self->task);
    return STATUS_OK;
}

// The origin learns of a half-close as it would have without stile, and decides whether to answer.
static status follow_client(exchange *self, refusal *why) {
    peer_state client = self->client->methods->peer(self->client);
    if (client == PEER_PRESENT || (client == PEER_HUNG_UP && (!self->request_ended || self->hung_up)))
        return STATUS_OK;
    self->hung_up = true;
    if (client == PEER_HUNG_UP && self->origin->methods->hang_up(self->origin))
        return STATUS_OK;
    return refusal_set(why, REASON_CLIENT_CLOSED, "the client left before the response was whole");
}

// After an early response the rest of the request goes on, for as long as the origin takes it.
// HTTP/2 can stop an upload and keep the connection. HTTP/1 cannot, so there the rest is read and dropped.
static bool is_over(exchange *self) {
    if (!self->response_ended || self->request_ended || self->origin_closes)
        return self->response_ended;
    bool drops_rest = self->origin->multiplexed && !self->client->multiplexed;
    return !drops_rest && self->origin->methods->peer(self->origin) != PEER_PRESENT;
}

static status refuse_idle(const exchange *self, refusal *why) {
    const char *cause = "nothing was sent either way for the whole of `timeout idle`";
    size_t held = self->upload_stall.held + self->download_stall.held;
    if (!held)
        return refusal_set(why, REASON_ORIGIN_TIMEOUT, "%s", cause);
    return refusal_set(why, REASON_ORIGIN_TIMEOUT,
                       "%s, while %zu bytes were held back as the possible start of a secret", cause, held);
}

status exchange_relay(exchange *self, refusal *why) {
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
    self->has_moved |= up == STATUS_OK || down == STATUS_OK;
    if (self->has_moved)
        task_set_deadline(&self->task, access_settings(&self->access)->idle_timeout);
    return task_is_overdue(&self->task) ? refuse_idle(self, why) : STATUS_WAITING;
}
