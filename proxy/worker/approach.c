#include "proxy/worker/approach.h"

#include "proxy/channel/backlog.h"
#include "proxy/net/dialer.h"
#include "proxy/net/peer.h"
#include "proxy/worker/listener.h"

struct approach {
    lookup lookup;
    dialer dialer;
    bool dialling, fixed;
};

static status resolve(approach *self, visit *admitted, address_list *out, refusal *why) {
    snapshot_known_addresses(admitted->snapshot, &admitted->to.host, out, &self->fixed);
    if (out->count)
        return STATUS_OK;
    status result =
        resolver_find(admitted->worker->resolver, &admitted->to.host, admitted->task, &self->lookup);
    if (result == STATUS_NOT_FOUND)
        return refusal_set(why, REASON_DNS_FAILED, "its name did not resolve (%s)", status_message());
    *out = self->lookup.addresses;
    return result;
}

// Through a stile's listener an agent would be judged by other rules, and taken for the owner.
static bool is_a_stile(const worker *owner, const endpoint *there) {
    uint32_t backlog = 0;
    if (!address_is_loopback(&there->address))
        return false;
    status found = peer_listener_backlog(owner->oracle, there, &backlog);
    return listeners_have(owner, there) ||
           (found == STATUS_OK ? backlog == LISTEN_BACKLOG : found != STATUS_NOT_FOUND);
}

static status check(const approach *self, visit *admitted, const address_list *found, address_list *out,
                    refusal *why) {
    for (size_t i = 0; i < found->count; i++) {
        if (visit_check_address(admitted, &found->items[i], self->fixed, why))
            continue;
        if (is_a_stile(admitted->worker, &(endpoint){found->items[i], admitted->to.port}))
            return refusal_set(why, REASON_PROXY_LOOP, "that is a stile's own listener");
        address_list_add(out, &found->items[i]);
    }
    return out->count ? STATUS_OK : STATUS_REFUSED;
}

static status step(approach *self, visit *admitted, transport **out, refusal *why) {
    if (task_is_overdue(admitted->task))
        return refusal_set(why, REASON_ORIGIN_TIMEOUT,
                           self->dialling ? "it did not accept a connection in time"
                                          : "DNS did not answer in time");
    if (!self->dialling) {
        address_list found = {0}, permitted = {0};
        TRY(resolve(self, admitted, &found, why));
        TRY(check(self, admitted, &found, &permitted, why));
        dialer_start(&self->dialer, &permitted, admitted->to.port, admitted->task);
        self->dialling = true;
    }
    ip_address reached;
    status result = dialer_poll(&self->dialer, out, &reached);
    if (result == STATUS_SYSTEM)
        return refusal_set(why, REASON_CONNECT_FAILED, "cannot connect to it (%s)", status_message());
    TRY(result);
    visit_set_address(admitted, &reached, self->fixed);
    // The rules may have changed while it was dialling.
    result = visit_check_address(admitted, &reached, self->fixed, why);
    if (result)
        transport_free(TAKE(*out));
    return result;
}

status approach_run(approach **state, visit *admitted, transport **out, refusal *why) {
    if (!*state && !(*state = calloc(1, sizeof **state)))
        return failure_memory();
    status result = step(*state, admitted, out, why);
    if (result != STATUS_WAITING)
        approach_free(TAKE(*state));
    return result;
}

void approach_free(approach *self) {
    if (!self)
        return;
    lookup_cancel(&self->lookup);
    dialer_cancel(&self->dialer);
    free(self);
}
