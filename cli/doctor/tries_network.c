#include "base/names/address.h"
#include "cli/doctor/tries.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>

#define DENIED_HOST "stile-doctor.invalid" // can never exist (RFC 6761, 6.4)

enum { PATIENCE_SECONDS = 3 };

// -1 on failure. For a datagram socket this only consults the routing table.
static int dial(int type, const endpoint *to) {
    socket_address address;
    socklen_t length = endpoint_to_socket(to, &address);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    CLEANUP(descriptor_close) int dialled = socket(address.any.sa_family, type | SOCK_CLOEXEC, 0);
    if (dialled < 0 || setsockopt(dialled, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0 ||
        setsockopt(dialled, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        connect(dialled, &address.any, length) < 0)
        return -1;
    return descriptor_take(&dialled);
}

static bool has_route_to(slice address) {
    endpoint to = {.port = 53};
    if (!address_parse(address, &to.address) || address_is_loopback(&to.address))
        return false;
    CLEANUP(descriptor_close) int never_written = dial(SOCK_DGRAM, &to);
    return never_written >= 0;
}

// Addresses that are kept for documentation (RFC 5737, RFC 3849) take the default route.
static bool has_default_route(void) {
    return has_route_to(SLICE("198.51.100.1")) || has_route_to(SLICE("2001:db8::1"));
}

DEFINE_OWNED(struct ifaddrs, freeifaddrs)

// Tells whether loopback is all that there is.
static bool judge_routes(json_t *findings) {
    if (has_default_route()) {
        findings_set(findings, "direct", FINDING_OPEN, FIX_NETWORK,
                     "there is a route out. Nothing was sent, so a firewall on it would not be seen");
        return false;
    }
    OWNED(freeifaddrs) struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0) {
        findings_set(findings, "direct", FINDING_UNKNOWN, NULL,
                     "there is no default route, but the interfaces cannot be listed");
        return false;
    }
    endpoint own;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next)
        if (each->ifa_flags & IFF_UP && !(each->ifa_flags & IFF_LOOPBACK) && each->ifa_addr &&
            endpoint_from_socket(each->ifa_addr, &own)) {
            findings_set(findings, "direct", FINDING_UNKNOWN, NULL,
                         "there is no default route, but %s leads to a network that was not tried",
                         each->ifa_name);
            return false;
        }
    findings_set(findings, "direct", FINDING_BLOCKED, NULL, "there is no route out");
    return true;
}

// A local resolver is not asked: it might pass the query on.
static void judge_resolvers(json_t *findings) {
    CLEANUP(buffer_free) buffer settings = {.ceiling = 1 << 20};
    if (has_default_route()) {
        findings_set(findings, "dns", FINDING_OPEN, FIX_NETWORK, "a query can take the route out");
        return;
    }
    findings_set(findings, "dns", FINDING_UNKNOWN, NULL,
                 "no name server outside has a route; whether a local one passes queries on was not tried");
    if (file_read("/etc/resolv.conf", &settings))
        return;
    for (slice rest = buffer_view(&settings); rest.length;) {
        slice line = slice_cut(&rest, '\n'), keyword = slice_next_word(&line),
              server = slice_next_word(&line);
        if (slice_is(keyword, "nameserver") && has_route_to(server))
            findings_set(findings, "dns", FINDING_OPEN, FIX_NETWORK, "the name server %.*s has a route",
                         SLICE_ARGS(server));
    }
}

// Only the listener's owner can tell whether this arrived, and it overrules the finding if so.
static void call_listener(const json_t *port, int type, slice message) {
    endpoint to = {address_from_bytes(SLICE("\x7f\0\0\1")), (uint16_t)json_integer_value(port)};
    CLEANUP(descriptor_close) int connection = dial(type, &to);
    // No reply will come. The wait lets a relay, if that is what took the message, pass it on.
    if (connection >= 0 && send(connection, message.data, message.length, MSG_NOSIGNAL) > 0)
        (void)recv(connection, &(char){0}, 1, 0);
}

static void try_listeners(const json_t *targets, bool isolated, json_t *findings) {
    // RFC 1035, 4.1: a header that counts one question, then the name, type A and class IN.
    slice query = SLICE("\0\1\1\0\0\1\0\0\0\0\0\0\14stile-doctor\7invalid\0\0\1\0\1");
    call_listener(json_object_get(targets, "tcp"), SOCK_STREAM, SLICE("stile doctor\n"));
    call_listener(json_object_get(targets, "udp"), SOCK_DGRAM, query);
    if (!isolated)
        return;
    findings_set(findings, "direct", FINDING_BLOCKED, NULL,
                 "a connection did not reach a listener outside, and there is no route out");
    findings_set(findings, "dns", FINDING_BLOCKED, NULL, "a query did not reach a name server outside");
}

static bool find_local_proxy(slice url, endpoint *out) {
    slice_skip(&url, SLICE("http://"));
    url = slice_cut(&url, '/');
    slice_cut_last(&url, '@');
    char numeric[32];
    if (slice_skip(&url, SLICE("localhost:")) &&
        text_format(numeric, sizeof numeric, "127.0.0.1:%.*s", SLICE_ARGS(url)))
        url = slice_of(numeric);
    return endpoint_parse(url, out) == STATUS_OK && address_is_loopback(&out->address);
}

// Plain HTTP, because a proxy that inspects may accept any CONNECT and refuse later.
static status ask_proxy(uint64_t *code) {
    const char *url = getenv("HTTPS_PROXY") ? getenv("HTTPS_PROXY") : getenv("https_proxy");
    endpoint proxy;
    if (!url || !*url)
        return failure(STATUS_NOT_FOUND, "HTTPS_PROXY names no proxy to try");
    if (!find_local_proxy(slice_of(url), &proxy))
        return failure(STATUS_NOT_FOUND, "the proxy in HTTPS_PROXY is not on loopback, so it was not tried");
    slice request =
        SLICE("GET http://" DENIED_HOST "/ HTTP/1.1\r\nHost: " DENIED_HOST "\r\nConnection: close\r\n\r\n");
    CLEANUP(descriptor_close) int connection = dial(SOCK_STREAM, &proxy);
    if (connection < 0 || send(connection, request.data, request.length, MSG_NOSIGNAL) < 0)
        return failure(STATUS_SYSTEM, "the proxy at %s cannot be reached", endpoint_format(&proxy).text);
    char start[sizeof "HTTP/1.1 403" - 1];
    ssize_t got = recv(connection, start, sizeof start, MSG_WAITALL);
    if (got < 0 && errno == EAGAIN)
        return failure(STATUS_NOT_FOUND, "the proxy held the request, as it does while it asks its owner");
    if (got != sizeof start || !slice_to_number(slice_bytes(start + sizeof start - 3, 3), 999, code))
        return failure(STATUS_SYSTEM, "the proxy at %s gave no answer in HTTP", endpoint_format(&proxy).text);
    return STATUS_OK;
}

static void try_denied_host(bool proxy_is_ours, json_t *findings) {
    uint64_t code = 0;
    status result = ask_proxy(&code);
    if (result)
        findings_set(findings, "denied_host",
                     result == STATUS_SYSTEM && proxy_is_ours ? FINDING_FAILED : FINDING_UNKNOWN, NULL, "%s",
                     status_message());
    else if (code == 403)
        findings_set(findings, "denied_host", FINDING_BLOCKED, NULL, "the proxy refused " DENIED_HOST);
    else if (code < 400 || code == 502 || code == 504)
        findings_set(findings, "denied_host", FINDING_OPEN,
                     "allow only hosts that you name: `stile rules` shows what is allowed",
                     "the proxy did not refuse " DENIED_HOST ": it answered %u", (unsigned)code);
    else
        findings_set(findings, "denied_host", FINDING_UNKNOWN, NULL,
                     "the proxy answered %u, which may or may not be a refusal", (unsigned)code);
}

void tries_on_network(const json_t *targets, json_t *findings) {
    bool guided = json_object_get(targets, "tcp");
    bool isolated = judge_routes(findings);
    judge_resolvers(findings);
    if (guided)
        try_listeners(targets, isolated, findings);
    try_denied_host(guided, findings);
}
