#include "cli/command.h"

#include "base/socket_relay.h"
#include "base/terminal.h"
#include "base/unix_socket.h"
#include "proxy/keeper/listening.h"
#include <errno.h>
#include <poll.h>
#include <sys/stat.h>

static int dial(const void *path) {
    int connection = -1;
    if (unix_socket_connect(path, &connection))
        terminal_notice("%s; check that `stile serve` listens there", status_message());
    return connection;
}

// Its metrics are shown to the owner, and to nobody else who has no token.
static bool is_taken_for_owner(const char *path) {
    CLEANUP(descriptor_close) int probe = -1;
    CLEANUP(buffer_free) buffer answer = {.ceiling = 1 << 20};
    return !unix_socket_connect(path, &probe) &&
           !descriptor_write_all(probe, SLICE("GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n")) &&
           !descriptor_read_all(probe, &answer) &&
           slice_starts_with(buffer_view(&answer), SLICE("HTTP/1.1 200 "));
}

static status run(invocation *call) {
    const char *path = call->operands[0], *where = invocation_value(call, "listen");
    struct stat about;
    if (stat(path, &about) < 0 || !S_ISSOCK(about.st_mode))
        return failure(STATUS_INVALID,
                       "%s is not a socket; name the PATH of `stile serve --listen unix:PATH`", path);
    CLEANUP(listening_close) listening port = {.descriptor = -1};
    TRY(listening_open(where ? where : DEFAULT_LISTEN, false, &port));
    if (port.is_tls)
        return failure(STATUS_INVALID, "a bridge has no TLS; listen on an address such as " DEFAULT_LISTEN);
    // In the proxy's own namespace no token is needed, and it would take every user of this machine for the
    // bridge's own.
    if (is_taken_for_owner(path))
        return failure(STATUS_INVALID,
                       "the proxy is in this network namespace, so it needs no bridge; give it --listen");
    terminal_notice("listening on %s", port.name);
    while (poll(&(struct pollfd){.fd = port.descriptor, .events = POLLIN}, 1, -1) >= 0 || errno == EINTR)
        socket_relay_accept(port.descriptor, dial, path);
    return failure_errno("cannot wait for connections");
}

const command command_bridge = {
    .name = "bridge",
    .group = GROUP_PROXY,
    .summary = "Turn a proxy's Unix socket into a loopback port",
    .operands = "SOCKET",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"listen", "ADDR:PORT", "default 127.0.0.1:8877", false}, {0}},
    .details = "Run it inside a container that has no network. Its clients need a token.\n",
    .example = "stile bridge /run/stile/proxy.sock &\n",
    .run = run,
};
