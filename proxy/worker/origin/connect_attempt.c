#include "proxy/worker/origin/connect_attempt.h"

#include "proxy/channel/listeners.h"
#include "proxy/net/dialer.h"
#include "proxy/net/peer.h"
#include "proxy/policy/address_class.h"
#include "proxy/worker/origin/parent.h"
#include "proxy/worker/origin/route.h"

struct connect_attempt {
    lookup lookup;
    dialer dialer;
    bool dialling, fixed;
    route_search search;
    size_t tried;
    transport *to_parent;
    parent_talk talk;
    hop_list hops;
};

static status resolve(connect_attempt *self, access_state *admitted, const host *name, address_list *out,
                      refusal *why) {
    snapshot_known_addresses(admitted->snapshot, name, out, &self->fixed);
    if (out->count)
        return STATUS_OK;
    status result = resolver_find(admitted->worker->resolver, name, admitted->task, &self->lookup);
    if (result == STATUS_NOT_FOUND)
        return refusal_set(why, REASON_DNS_FAILED, "its name did not resolve (%s)", status_message());
    *out = self->lookup.addresses;
    return result;
}

static bool listens_at(const worker *owner, const endpoint *address) {
    for (const endpoint *own = owner->own_addresses; own < owner->own_addresses + owner->own_address_count;
         own++) {
        bool is_everywhere =
            address_class_of(&own->address) == ADDRESS_UNUSABLE && address_is_loopback(&address->address);
        if (own->port == address->port && (is_everywhere || address_equal(&own->address, &address->address)))
            return true;
    }
    return false;
}

// An agent must not reach any stile's listener: there it would be taken for the owner, and judged by
// that stile's rules.
static bool is_a_stile(const worker *owner, const endpoint *there) {
    uint32_t backlog = 0;
    if (!address_is_loopback(&there->address))
        return false;
    status found = peer_listener_backlog(owner->socket_query, there, &backlog);
    return listens_at(owner, there) ||
           (found == STATUS_OK ? backlog == LISTEN_BACKLOG : found != STATUS_NOT_FOUND);
}

static status check(const connect_attempt *self, access_state *admitted, const address_list *found,
                    address_list *out, refusal *why) {
    for (size_t i = 0; i < found->count; i++) {
        if (access_check_address(admitted, &found->items[i], self->fixed ? ADDRESS_FIXED : ADDRESS_RESOLVED,
                                 why))
            continue;
        if (is_a_stile(admitted->worker, &(endpoint){found->items[i], admitted->to.port}))
            return refusal_set(why, REASON_PROXY_LOOP, "that is a stile's own listener");
        address_list_add(out, &found->items[i]);
    }
    return out->count ? STATUS_OK : STATUS_REFUSED;
}

static status go_direct(connect_attempt *self, access_state *admitted, transport **out, refusal *why) {
    if (task_is_overdue(admitted->task))
        return refusal_set(why, REASON_ORIGIN_TIMEOUT,
                           self->dialling ? "it did not accept a connection in time"
                                          : "DNS did not answer in time");
    if (!self->dialling) {
        address_list found = {0}, permitted = {0};
        TRY(resolve(self, admitted, &admitted->to.host, &found, why));
        TRY(check(self, admitted, &found, &permitted, why));
        dialer_start(&self->dialer, &permitted, admitted->to.port, admitted->task);
        self->dialling = true;
    }
    ip_address reached;
    status result = dialer_poll(&self->dialer, out, &reached);
    if (result == STATUS_SYSTEM)
        return refusal_set(why, REASON_CONNECT_FAILED, "cannot connect to it (%s)", status_message());
    TRY(result);
    access_set_address(admitted, &reached, self->fixed ? ADDRESS_FIXED : ADDRESS_RESOLVED);
    // The rules may have changed while it was dialling.
    result = access_check_address(admitted, &reached, admitted->source, why);
    if (result)
        transport_free(TAKE(*out));
    return result;
}

// The owner chose the parent, so its address needs no rule.
static status dial_parent(connect_attempt *self, access_state *admitted, const hop *parent) {
    if (!self->dialling) {
        address_list found = {0};
        refusal why;
        status result = resolve(self, admitted, &parent->at.host, &found, &why);
        TRY(result == STATUS_REFUSED ? failure(STATUS_SYSTEM, "%s", why.cause) : result);
        for (size_t i = 0; i < found.count; i++)
            if (listens_at(admitted->worker, &(endpoint){found.items[i], parent->at.port}))
                return failure(STATUS_SYSTEM, "that is this stile's own listener");
        dialer_start(&self->dialer, &found, parent->at.port, admitted->task);
        self->dialling = true;
    }
    ip_address reached;
    TRY(dialer_poll(&self->dialer, &self->to_parent, &reached));
    access_set_address(admitted, &reached, ADDRESS_OF_PARENT);
    return STATUS_OK;
}

// *is_final is set if the parent was reached and said no.
static status go_by_parent(connect_attempt *self, access_state *admitted, bool forwards, transport **out,
                           bool *is_final, refusal *why) {
    const hop *parent = &self->hops.items[self->tried];
    TRY(access_check_address(admitted, &admitted->to.host.address, ADDRESS_OF_PARENT, why));
    status result = task_is_overdue(admitted->task) ? failure(STATUS_SYSTEM, "it did not answer in time")
                    : self->to_parent               ? STATUS_OK
                                                    : dial_parent(self, admitted, parent);
    if (!result)
        result = parent_talk_run(&self->talk, parent, admitted, forwards, self->to_parent);
    *is_final = result == STATUS_REFUSED;
    if (result && result != STATUS_WAITING)
        return refusal_set(why, REASON_UPSTREAM_FAILED, "the parent proxy %s failed: %s",
                           authority_format(&parent->at, 0).text, status_message());
    if (!result)
        *out = TAKE(self->to_parent);
    return result;
}

static void drop_attempt(connect_attempt *self) {
    lookup_cancel(&self->lookup);
    dialer_cancel(&self->dialer);
    transport_free(TAKE(self->to_parent));
}

static status step(connect_attempt *self, access_state *admitted, bool forwards, transport **out,
                   refusal *why) {
    if (!self->hops.count)
        TRY(route_find(&self->search, admitted, &self->hops, why));
    for (;;) {
        bool is_final = false;
        status result = self->hops.items[self->tried].kind == HOP_DIRECT
                            ? go_direct(self, admitted, out, why)
                            : go_by_parent(self, admitted, forwards, out, &is_final, why);
        if (result != STATUS_REFUSED || is_final || reason_is_denial(why->reason) ||
            ++self->tried == self->hops.count)
            return result;
        drop_attempt(self);
        self->lookup = (lookup){0};
        self->talk = (parent_talk){0};
        self->dialling = admitted->dialled = false;
        task_set_deadline(admitted->task, access_settings(admitted)->connect_timeout);
    }
}

status connect_attempt_run(connect_attempt **state, access_state *admitted, bool forwards, transport **out,
                           refusal *why) {
    if (!*state && !(*state = calloc(1, sizeof **state)))
        return failure_memory();
    status result = step(*state, admitted, forwards, out, why);
    if (result != STATUS_WAITING)
        connect_attempt_free(TAKE(*state));
    return result;
}

void connect_attempt_free(connect_attempt *self) {
    if (!self)
        return;
    drop_attempt(self);
    route_search_free(&self->search);
    free(self);
}
