#include "proxy/worker/claim.h"

#include "proxy/worker/origin.h"

// The latest is the least likely to have been closed. Its address is judged again, for this request.
static origin *find_pooled(const claim *self, visit *admitted) {
    const list *available = &self->site->available;
    for (list_link *link = list_last(available); link; link = list_previous(available, link)) {
        origin *candidate = CONTAINER_OF(link, origin, available);
        refusal ignored;
        if (!origin_is_alive(candidate))
            task_wake(&candidate->task);
        else if (visit_check_address(admitted, &candidate->address, candidate->fixed, &ignored) == STATUS_OK)
            return candidate;
    }
    return NULL;
}

static status start_tls(claim *self, visit *admitted) {
    certificates *known = &admitted->worker->certificates;
    X509_STORE *roots = NULL;
    SSL *tls = NULL;
    TRY(certificates_find_roots(known, admitted->task, &roots));
    TRY(tls_for_origin(&known->roles, &admitted->to.host, roots, self->offer, &self->site->session, &tls));
    return transport_start_tls(self->transport, tls);
}

static status verify(claim *self, visit *admitted, refusal *why) {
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

static status find_origin(claim *self, visit *admitted, origin **out, refusal *why) {
    if (!self->approach && !self->transport) {
        site_release(TAKE(self->site)); // it may have been retired since the last try
        TRY(pool_hold_site(&admitted->worker->pool, &admitted->to, self->secure, &self->site));
        *out = self->fresh ? NULL : find_pooled(self, admitted);
        if (*out)
            return STATUS_OK;
    }
    if (!self->transport)
        TRY(approach_run(&self->approach, admitted, &self->transport, why));
    if (self->secure)
        TRY(verify(self, admitted, why));
    return origin_new(self->site, TAKE(self->transport), &admitted->address, admitted->fixed, out);
}

status claim_run(claim *self, visit *admitted, stream **out, refusal *why) {
    origin *found = NULL;
    status result = find_origin(self, admitted, &found, why);
    if (result != STATUS_WAITING)
        claim_cancel(self);
    TRY(result);
    visit_set_address(admitted, &found->address, found->fixed);
    return origin_open_stream(found, admitted->task, out);
}

void claim_cancel(claim *self) {
    approach_free(TAKE(self->approach));
    transport_free(TAKE(self->transport));
    site_release(TAKE(self->site));
}
