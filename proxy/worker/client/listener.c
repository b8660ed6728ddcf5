#include "proxy/worker/client/listener.h"

#include "base/os/unix_socket.h"
#include "proxy/net/peer.h"
#include "proxy/worker/client/client.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_TURN = 32,
    RETRY_DELAY = 100,    // when descriptors or memory have run out
    TOLD_OVERLOADED = 64, // clients past the limit that are told so; any more are just closed
};

typedef struct {
    list_link link;
    task task;
    watch watch;
    worker *worker;
    socket_role role;
    bool is_tcp;
    endpoint address;
} listener;

static bool is_on_host(const listener *self) {
    return self->role == SOCKET_FOR_OWNER || self->role == SOCKET_FOR_TLS;
}

static status identify(const listener *self, int descriptor, const socket_address *from, peer *who) {
    if (!self->is_tcp) {
        struct ucred named;
        if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &named, &(socklen_t){sizeof named}) < 0)
            return failure_errno("SO_PEERCRED");
        who->user = named.uid;
        return unix_socket_is_from_here(descriptor, self->watch.descriptor)
                   ? STATUS_OK
                   : failure(STATUS_REFUSED, "it is in another network namespace");
    }
    endpoint remote;
    if (!endpoint_from_socket(&from->any, &remote))
        return failure(STATUS_INVALID, "it has no address");
    if (is_on_host(self))
        return peer_identify(self->worker->socket_query, &self->address, &remote, who);
    socket_address bound = {0};
    endpoint local;
    if (getsockname(descriptor, &bound.any, &(socklen_t){sizeof bound}) < 0 ||
        !endpoint_from_socket(&bound.any, &local))
        return failure(STATUS_INVALID, "it has no address");
    return peer_identify(self->worker->inside_socket_query, &local, &remote, who);
}

static status check_client(const listener *self, int descriptor, const socket_address *from, arrival *how,
                           refusal *why) {
    const worker *owner = self->worker;

    if (owner->client_count >= owner->client_limit)
        return refusal_set(why, REASON_OVERLOADED, "there are already %zu connections", owner->client_limit);
    how->needs_token = is_on_host(self) && self->is_tcp && !address_is_loopback(&self->address.address);
    if (how->needs_token)
        return STATUS_OK;
    peer who = {0};
    status known = identify(self, descriptor, from, &who);
    how->socket_inode = who.inode;
    // Only the confined command can reach a listener in the sandbox, so its identity is not checked there. It
    // is looked up only to name the program in a question.
    if (!is_on_host(self) || (!known && who.user == owner->owner))
        return STATUS_OK;
    how->needs_token = true;
    if (owner->snapshot->client_count)
        return STATUS_OK;
    if (known)
        return refusal_set(why, REASON_WRONG_USER, "the kernel cannot say who connected (%s)",
                           status_message());
    return refusal_set(why, REASON_WRONG_USER, "this proxy serves only user id %u, and the client is %u",
                       owner->owner, who.user);
}

static void accept_clients(task *running) {
    listener *self = CONTAINER_OF(running, listener, task);
    worker *owner = self->worker;
    for (int i = 0; i < (owner->has_siblings ? 1 : ACCEPTS_PER_TURN) && owner->snapshot; i++) {
        socket_address from = {0};
        int descriptor = accept4(self->watch.descriptor, &from.any, &(socklen_t){sizeof from},
                                 SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor < 0) {
            if (errno != EAGAIN)
                task_set_deadline(running, errno == ECONNABORTED ? 0 : RETRY_DELAY);
            return;
        }
        refusal why;
        arrival how = {.is_inside = !is_on_host(self),
                       .is_transparent = self->role == SOCKET_TRANSPARENT,
                       .speaks_tls = self->role == SOCKET_FOR_TLS};
        how.turned_away = check_client(self, descriptor, &from, &how, &why) ? &why : NULL;
        if (owner->client_count >= owner->client_limit + TOLD_OVERLOADED)
            close(descriptor);
        else
            client_start(owner, descriptor, &how);
    }
    if (owner->snapshot)
        task_wake(running);
}

status listener_start(worker *owner, socket_role role, int descriptor) {
    socket_address bound = {0};
    listener *self = calloc(1, sizeof *self);
    if (!self || getsockname(descriptor, &bound.any, &(socklen_t){sizeof bound}) < 0) {
        free(self);
        close(descriptor);
        return failure_errno("cannot use a listener");
    }
    self->worker = owner;
    self->role = role;
    self->is_tcp = endpoint_from_socket(&bound.any, &self->address);
    if (is_on_host(self) && self->is_tcp && owner->own_address_count < COUNT(owner->own_addresses))
        owner->own_addresses[owner->own_address_count++] = self->address;
    // A proxy's client speaks first, so one wake-up can serve for its arrival and its first bytes. One that
    // is silent is accepted after a second.
    if (self->is_tcp && role != SOCKET_TRANSPARENT)
        (void)setsockopt(descriptor, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){1}, sizeof(int));
    task_init(&self->task, &owner->loop, accept_clients);
    list_append(&owner->listeners, &self->link);
    return watch_start(&self->watch, descriptor, &self->task);
}

void listeners_wake(worker *owner) {
    LIST_EACH (link, &owner->listeners)
        task_wake(&CONTAINER_OF(link, listener, link)->task);
}
