#include "cli/command.h"

#include "base/os/socket_relay.h"
#include "base/os/terminal.h"
#include "base/os/unix_socket.h"
#include "proxy/keeper/shared/listening.h"
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { PROBE_SECONDS = 10 };

static int dial(const void *path) {
    int connection = -1;
    if (unix_socket_connect(path, &connection))
        terminal_notice("%s; check that `stile serve` listens there", status_message());
    return connection;
}

static status ask_for_metrics(const char *path, buffer *answer) {
    CLEANUP(descriptor_close) int probe = -1;
    TRY(unix_socket_connect(path, &probe));
    struct timeval patience = {.tv_sec = PROBE_SECONDS};
    slice request = SLICE("GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n");
    if (setsockopt(probe, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        unix_socket_send(probe, request, -1) < 0 || descriptor_read_all(probe, answer))
        return failure(STATUS_SYSTEM, "%s does not answer", path);
    return STATUS_OK;
}

// Refuses a proxy in this network namespace. It would ask the bridge for no token, and so take everyone
// who reaches the bridge for the owner. The test is a request for metrics, which only the owner gets
// without a token.
static status check_token_is_needed(const char *path) {
    CLEANUP(buffer_free) buffer answer = {.ceiling = 1 << 20};
    const char *advice =
        "check that `stile serve --listen unix:PATH` is running there, then start the bridge";
    if (ask_for_metrics(path, &answer))
        return failure(STATUS_INVALID, "%s; %s", status_message(), advice);
    slice start = slice_head(buffer_view(&answer), strlen("HTTP/1.1 200 "));
    if (slice_is(start, "HTTP/1.1 200 "))
        return failure(STATUS_INVALID,
                       "the proxy is in this network namespace, so it needs no bridge; give it --listen");
    if (!slice_is(start, "HTTP/1.1 407 ") && !slice_is(start, "HTTP/1.1 403 "))
        return failure(STATUS_INVALID, "%s did not ask for a token; %s", path, advice);
    return STATUS_OK;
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
    TRY(check_token_is_needed(path));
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
