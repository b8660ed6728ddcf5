#include "proxy/net/peer.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

status peer_open_socket_query(int *socket_query) {
    *socket_query = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    return *socket_query < 0 ? failure_errno("cannot ask the kernel who connects (sock_diag)") : STATUS_OK;
}

// The socket that would get a packet sent from `other` to `own`. The kernel replies before send returns.
static status look_up(int socket_query, const endpoint *own, const endpoint *other,
                      struct inet_diag_msg *out) {
    static uint32_t sequence;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST,
         .nlmsg_seq = ++sequence},
        {.sdiag_family = address_is_v4(&own->address) ? AF_INET : AF_INET6,
         .sdiag_protocol = IPPROTO_TCP,
         .id = {.idiag_sport = htons(own->port),
                .idiag_dport = htons(other->port),
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    bytes_copy(request.body.id.idiag_src, sizeof request.body.id.idiag_src, address_bytes(&own->address));
    bytes_copy(request.body.id.idiag_dst, sizeof request.body.id.idiag_dst, address_bytes(&other->address));
    if (send(socket_query, &request, sizeof request, 0) < 0)
        return failure(STATUS_SYSTEM, "cannot ask the kernel about a socket: %s", status_error_text(errno));

    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_msg found;
            struct nlmsgerr error;
        };
    } reply = {0};
    do {
        if (recv(socket_query, &reply, sizeof reply, 0) < (ssize_t)(sizeof reply.header + sizeof reply.error))
            return failure(STATUS_SYSTEM, "the kernel did not answer about a socket");
    } while (reply.header.nlmsg_seq != sequence);
    if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
        errno = -reply.error.error;
        return failure_errno("the kernel knows no such socket");
    }
    *out = reply.found;
    return STATUS_OK;
}

status peer_identify(int socket_query, const endpoint *local, const endpoint *remote, peer *out) {
    struct inet_diag_msg found;
    TRY(look_up(socket_query, remote, local, &found));
    // With no such connection, the kernel gives a listener on that port. A socket that was closed has no
    // inode, and reads as root's.
    if (found.idiag_state == TCP_LISTEN || found.idiag_inode == 0)
        return failure(STATUS_NOT_FOUND, "its socket is gone");
    *out = (peer){found.idiag_uid, found.idiag_inode};
    return STATUS_OK;
}

status peer_listener_backlog(int socket_query, const endpoint *address, uint32_t *backlog) {
    struct inet_diag_msg found;
    TRY(look_up(socket_query, address, &(endpoint){address->address, 0}, &found));
    *backlog = found.idiag_wqueue;
    return STATUS_OK;
}
