#include "run/network/namespace_helper.h"

#include "base/os/child.h"
#include "base/os/file.h"
#include "base/os/socket_relay.h"
#include "base/os/unix_socket.h"
#include "proxy/channel/listeners.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/nsfs.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PUBLISHED_MAX = 64, LINE = 3 };

// Both ends are the same program, so the struct is sent as raw bytes. The reply is an errno.
typedef struct {
    enum { REQUEST_JOIN, REQUEST_LISTEN, REQUEST_SOCKET_QUERY, REQUEST_PUBLISH } kind;
    pid_t process;
    endpoint where;
    int type, shared;
} request;

typedef struct {
    struct pollfd waits[1 + PUBLISHED_MAX]; // the line, then each published listener
    uint16_t ports[1 + PUBLISHED_MAX];
    nfds_t count;
    bool joined;
} namespace_helper;

// A development server may listen on either loopback address.
static int connect_inside(const void *port) {
    for (int v4 = 1; v4 >= 0; v4--) {
        socket_address address;
        socklen_t length =
            endpoint_to_socket(&(endpoint){address_loopback(v4), *(const uint16_t *)port}, &address);
        CLEANUP(descriptor_close) int inside = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (inside >= 0 && setsockopt(inside, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
            connect(inside, &address.any, length) == 0)
            return descriptor_take(&inside);
    }
    return -1;
}

// Joins the user namespace that owns the network namespace first. That gives the right to join the network
// namespace, and to bind low ports there.
static bool join(pid_t inside) {
    char path[64];
    text_format(path, sizeof path, "/proc/%d/ns/net", inside);
    CLEANUP(descriptor_close) int network = open(path, O_RDONLY | O_CLOEXEC);
    CLEANUP(descriptor_close) int users = network < 0 ? -1 : ioctl(network, NS_GET_USERNS);
    return users >= 0 && setns(users, CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0;
}

static bool listen_inside(const request *asked, int *made) {
    socket_address address;
    socklen_t length = endpoint_to_socket(&asked->where, &address);
    *made = socket(address.any.sa_family, asked->type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*made < 0 || setsockopt(*made, SOL_SOCKET, SO_REUSEPORT, &asked->shared, sizeof(int)) < 0 ||
        bind(*made, &address.any, length) < 0)
        return false;
    return asked->type == SOCK_DGRAM ||
           (setsockopt(*made, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
            listen(*made, LISTEN_BACKLOG) == 0);
}

// False, with errno set, if it fails.
static bool run_request(namespace_helper *self, const request *asked, int *given, int *made) {
    errno = EPERM;
    if (asked->kind == REQUEST_JOIN)
        return !self->joined && (self->joined = join(asked->process));
    if (!self->joined) // a socket made now would be the host's
        return false;
    if (asked->kind == REQUEST_LISTEN)
        return listen_inside(asked, made);
    if (asked->kind == REQUEST_SOCKET_QUERY)
        return (*made = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG)) >=
               0;
    errno = EMFILE;
    if (self->count == COUNT(self->waits))
        return false;
    self->ports[self->count] = asked->where.port;
    self->waits[self->count++] = (struct pollfd){.fd = descriptor_take(given), .events = POLLIN};
    return true;
}

static bool serve_request(namespace_helper *self) {
    request asked;
    CLEANUP(descriptor_close) int given = -1, made = -1;
    if (unix_socket_receive(LINE, &asked, sizeof asked, &given) != sizeof asked)
        return false;
    int error = run_request(self, &asked, &given, &made) ? 0 : errno;
    return unix_socket_send(LINE, slice_bytes(&error, sizeof error), error ? -1 : made) >= 0;
}

static void serve(void) {
    namespace_helper self = {.waits = {{.fd = LINE, .events = POLLIN}}, .count = 1};
    while (TEMP_FAILURE_RETRY(poll(self.waits, self.count, -1)) > 0) {
        if (self.waits[0].revents && !serve_request(&self))
            return;
        for (nfds_t i = 1; i < self.count; i++)
            if (self.waits[i].revents)
                socket_relay_accept(self.waits[i].fd, connect_inside, &self.ports[i]);
    }
}

status namespace_helper_start(int *line, pid_t *process) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return failure_errno("cannot start the namespace helper");
    CLEANUP(descriptor_close) int own_end = ends[0], its_end = ends[1];
    // It has no use for the terminal, its signals or any file of its parent's.
    *process =
        child_fork(&(child_options){CHILD_DESCRIPTORS(CHILD_NULL, CHILD_NULL, CHILD_NULL, [LINE] = its_end),
                                    .group = CHILD_IN_OWN_SESSION});
    if (*process < 0)
        return failure_errno("cannot start the namespace helper");
    if (*process > 0) {
        *line = descriptor_take(&own_end);
        return STATUS_OK;
    }
    serve();
    _exit(EXIT_SUCCESS);
}

// `made` may be NULL.
static bool send_request(int line, request asked, int given, int *made) {
    int error = 0;
    if (unix_socket_send(line, slice_bytes(&asked, sizeof asked), given) < 0 ||
        unix_socket_receive(line, &error, sizeof error, made) != sizeof error)
        error = EPIPE;
    errno = error;
    return !error;
}

status namespace_helper_join(int line, pid_t inside) {
    return send_request(line, (request){REQUEST_JOIN, .process = inside}, -1, NULL)
               ? STATUS_OK
               : failure_errno("cannot join the sandbox's network");
}

status namespace_helper_listen(int line, const endpoint *where, int type, bool shared, int *descriptor) {
    if (!send_request(line, (request){REQUEST_LISTEN, .where = *where, .type = type, .shared = shared}, -1,
                      descriptor))
        return failure_errno("cannot listen on %s inside the sandbox", endpoint_format(where).text);
    return STATUS_OK;
}

status namespace_helper_open_socket_query(int line, int *descriptor) {
    return send_request(line, (request){.kind = REQUEST_SOCKET_QUERY}, -1, descriptor)
               ? STATUS_OK
               : failure_errno("cannot ask about the sandbox's sockets");
}

status namespace_helper_publish(int line, int listener, uint16_t port) {
    return send_request(line, (request){REQUEST_PUBLISH, .where.port = port}, listener, NULL)
               ? STATUS_OK
               : failure_errno("cannot publish port %u", port);
}
