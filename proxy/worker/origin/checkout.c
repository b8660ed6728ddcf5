#include "proxy/worker/origin/checkout.h"

#include "proxy/worker/origin/origin.h"

// Without TLS nothing is negotiated, so the origin is taken to speak what the client does.
static bool suits(const checkout *self, bool http2) {
    if (self->secure)
        return !http2 || self->offer != OFFER_HTTP1;
    return http2 == (self->offer == OFFER_HTTP2_THEN_HTTP1);
}

// An origin may speak both versions. An HTTP/2 client, such as gRPC, may depend on HTTP/2, so it gets a
// pooled HTTP/1 connection only if the origin declined HTTP/2 on that connection.
static bool would_downgrade(const checkout *self, const origin *candidate) {
    return self->offer == OFFER_HTTP2_THEN_HTTP1 && !candidate->http2 && !candidate->declined_http2;
}

// Tries the most recently pooled connection first, as the least likely to have been closed. Its address is
// checked against the rules again for this request.
static origin *find_pooled(const checkout *self, access_state *admitted) {
    const list *available = &self->entry->available;
    for (list_link *link = list_last(available); link; link = list_previous(available, link)) {
        origin *candidate = CONTAINER_OF(link, origin, available.link);
        refusal ignored;
        if (!origin_can_serve(candidate))
            task_wake(&candidate->task);
        else if (suits(self, candidate->http2 != NULL) &&
                 !(candidate->transport->forwarding && self->offer == OFFER_HTTP1) &&
                 !would_downgrade(self, candidate) &&
                 access_check_address(admitted, &candidate->address, candidate->source, &ignored) ==
                     STATUS_OK)
            return candidate;
    }
    return NULL;
}

static status take_turn(checkout *self, access_state *admitted) {
    pool_entry *where = self->entry;
    if (where->speaks_http1 || !suits(self, true) || task_is_overdue(admitted->task))
        return STATUS_OK;
    if (where->has_first_dialler) {
        self->waiter = admitted->task;
        task_wait_in(self->waiter, &where->waiters);
        return STATUS_WAITING;
    }
    where->has_first_dialler = self->is_first_dialler = true;
    return STATUS_OK;
}

static status start_tls(checkout *self, access_state *admitted) {
    certificates *known = &admitted->worker->certificates;
    X509_STORE *roots = NULL;
    SSL *tls = NULL;
    TRY(certificates_find_roots(known, admitted->task, &roots));
    TRY(tls_for_origin(&known->roles, &admitted->to.host, roots, self->offer, &self->entry->session, &tls));
    return transport_start_tls(self->transport, tls);
}

static status verify(checkout *self, access_state *admitted, refusal *why) {
    if (task_is_overdue(admitted->task))
        return refusal_set(why, REASON_ORIGIN_TIMEOUT, "it did not finish the TLS handshake in time");
    if (!self->transport->tls)
        TRY(start_tls(self, admitted));
    status result = transport_handshake(self->transport);
    if (result == STATUS_OK || result == STATUS_WAITING)
        return result;
    return refusal_set(why, REASON_ORIGIN_TLS_FAILED, "%s%s", status_message(),
                       result == STATUS_REFUSED ? " (a private CA needs a `trust FILE` line in the rules)"
                                                : "");
}

static status find_origin(checkout *self, access_state *admitted, origin **out, refusal *why) {
    if (!self->connect_attempt && !self->transport) {
        checkout_cancel(self); // its pool entry may have been retired since the last try
        TRY(pool_hold_entry(&admitted->worker->pool, &admitted->to, self->secure, &self->entry));
        if (self->entry->requires_http1 && !self->needs_http2)
            self->offer = OFFER_HTTP1;
        *out = self->fresh ? NULL : find_pooled(self, admitted);
        if (*out)
            return STATUS_OK;
        TRY(take_turn(self, admitted));
    }
    if (!self->transport)
        TRY(connect_attempt_run(&self->connect_attempt, admitted,
                                !self->secure && self->offer == OFFER_HTTP1_THEN_HTTP2, &self->transport,
                                why));
    if (self->secure)
        TRY(verify(self, admitted, why));
    bool http2 = self->secure ? tls_chose_http2(self->transport->tls) : suits(self, true);
    TRY(origin_new(self->entry, TAKE(self->transport), http2, admitted, out));
    (*out)->declined_http2 = !http2 && self->offer == OFFER_HTTP2_THEN_HTTP1;
    return STATUS_OK;
}

status checkout_run(checkout *self, access_state *admitted, stream **out, refusal *why) {
    origin *found = NULL;
    status result = find_origin(self, admitted, &found, why);
    // Unless this connection is HTTP/2, the requests that waited to share it now dial in parallel. They do so
    // after a failure too.
    if (result != STATUS_WAITING && self->entry && suits(self, true))
        self->entry->speaks_http1 = result || !found->http2;
    if (result != STATUS_WAITING)
        checkout_cancel(self);
    TRY(result);
    access_set_address(admitted, &found->address, found->source);
    return origin_open_stream(found, admitted->task, out);
}

void checkout_cancel(checkout *self) {
    if (self->waiter)
        list_remove(&TAKE(self->waiter)->waiting);
    if (self->entry && self->is_first_dialler) {
        self->entry->has_first_dialler = self->is_first_dialler = false;
        task_wake_all(&self->entry->waiters);
    }
    connect_attempt_free(TAKE(self->connect_attempt));
    transport_free(TAKE(self->transport));
    pool_entry_release(TAKE(self->entry));
}
