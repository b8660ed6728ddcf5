#include "base/encoding.h"
#include "base/names/host.h"
#include "base/os/terminal.h"
#include "cli/clients/serving.h"
#include "cli/clients/stdio_relay.h"
#include "cli/command.h"
#include "proxy/wire/http1_head.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <unistd.h>

enum { EXPLANATION_MAX = 4096 };

DEFINE_OWNED(struct addrinfo, freeaddrinfo)

typedef struct {
    authority address;
    slice login; // USER:PASSWORD as in a URL, or empty
} proxy_url;

// The message does not quote the URL, which may hold a password.
static status parse_proxy(slice url, proxy_url *out) {
    bool is_http = slice_skip(&url, SLICE("http://")) || slice_find(url, SLICE("://")) == SLICE_NOWHERE;
    url = slice_cut(&url, '/');
    out->login = slice_cut_last(&url, '@');
    if (!is_http || authority_parse(url, 80, &out->address))
        return failure(STATUS_INVALID,
                       "HTTPS_PROXY must look like http://127.0.0.1:8877; `stile env` sets it");
    return STATUS_OK;
}

static status find_proxy(const home *where, proxy_url *out) {
    slice url = slice_of(getenv("HTTPS_PROXY"));
    if (!url.length)
        url = slice_of(getenv("https_proxy"));
    if (url.length)
        return parse_proxy(url, out);
    endpoint address;
    file_path project;
    TRY(serving_find(where, &address, &project));
    return authority_parse(slice_of(endpoint_format(&address).text), 0, &out->address);
}

static status dial(const authority *proxy, int *out) {
    char port[8];
    text_format(port, sizeof port, "%u", proxy->port);
    OWNED(freeaddrinfo) struct addrinfo *found = NULL;
    int error = getaddrinfo(proxy->host.text, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        return failure(STATUS_SYSTEM, "cannot find the proxy %s: %s", proxy->host.text, gai_strerror(error));
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        CLEANUP(descriptor_close) int attempt = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (attempt >= 0 && connect(attempt, each->ai_addr, each->ai_addrlen) == 0) {
            (void)setsockopt(attempt, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
            *out = descriptor_take(&attempt);
            return STATUS_OK;
        }
        error = errno;
    }
    return failure(STATUS_SYSTEM, "cannot reach the proxy at %s: %s; start it with `stile serve`",
                   authority_format(proxy, 0).text, status_error_text(error));
}

static status send_request(int connection, const authority *to, slice login) {
    CLEANUP(buffer_free) buffer request = {0}, decoded = {0};
    authority_text name = authority_format(to, 0);
    buffer_printf(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", name.text, name.text);
    if (login.length) {
        percent_decode(login, &decoded);
        buffer_put_text(&request, "Proxy-Authorization: Basic ");
        base64_encode(buffer_view(&decoded), BASE64_STANDARD, &request);
        buffer_put_text(&request, "\r\n");
    }
    buffer_put_text(&request, "\r\n");
    TRY(buffer_status(&decoded));
    TRY(buffer_status(&request));
    return descriptor_write_all(connection, buffer_view(&request));
}

// A byte at a time: what follows the head belongs to a server that speaks first.
static status read_response(int connection, http_head *out) {
    CLEANUP(buffer_free) buffer input = {.ceiling = HTTP_HEAD_MAX};
    size_t scanned = 0;
    slice section;
    status result = STATUS_WAITING;
    while (result == STATUS_WAITING) {
        char byte = 0;
        if (read(connection, &byte, 1) != 1)
            return failure(STATUS_SYSTEM, "the connection closed");
        buffer_put_byte(&input, byte);
        TRY(buffer_status(&input));
        result = http1_find_section(buffer_view(&input), &scanned, &section);
    }
    return result ? result : http1_read_response(section, SLICE("CONNECT"), out);
}

// stile's body opens with its reason phrase, and goes on to the command that would allow the connection.
static void explain_refusal(int connection, const http_head *response) {
    char body[EXPLANATION_MAX];
    ssize_t count = 0;
    if (response->length && response->length <= sizeof body)
        count = recv(connection, body, response->length, MSG_WAITALL);
    for (slice rest = slice_bytes(body, count > 0 ? (size_t)count : 0); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        if (!response->reason.length || !slice_starts_with(line, response->reason))
            terminal_notice("%.*s", SLICE_ARGS(line));
    }
}

static status parse_destination(char *const *operands, authority *out) {
    uint64_t port = 0;
    TRY(host_parse_typed(slice_of(operands[0]), &out->host));
    if (!slice_to_number(slice_of(operands[1]), UINT16_MAX, &port) || !port)
        return failure(STATUS_INVALID, "PORT must be a number from 1 to 65535");
    out->port = (uint16_t)port;
    return STATUS_OK;
}

static status relay(int connection) {
    status result = stdio_relay(connection);
    if (result == STATUS_REFUSED)
        return failure(result,
                       "%s; `stile log` says why, and what would allow it. ssh needs the `ssh` option, and a "
                       "database `postgres` or `raw`",
                       status_message());
    return result;
}

static status run(invocation *call) {
    authority to;
    TRY(parse_destination(call->operands, &to));
    proxy_url proxy = {0};
    TRY(find_proxy(&call->home, &proxy));
    (void)signal(SIGPIPE, SIG_IGN);
    CLEANUP(descriptor_close) int connection = -1;
    TRY(dial(&proxy.address, &connection));
    TRY(send_request(connection, &to, proxy.login));
    CLEANUP(http_head_free) http_head response = HTTP_HEAD_EMPTY;
    if (read_response(connection, &response))
        return failure(STATUS_SYSTEM, "no answer in HTTP from the proxy at %s: %s",
                       authority_format(&proxy.address, 0).text, status_message());
    if (response.status / 100 == 2)
        return relay(descriptor_take(&connection));
    terminal_notice("the proxy answered %u %.*s", response.status, SLICE_ARGS(response.reason));
    explain_refusal(connection, &response);
    call->exit_code = EXIT_FAILURE;
    return STATUS_OK;
}

const command command_connect = {
    .name = "connect",
    .group = GROUP_PROXY,
    .summary = "Join standard input and output to a host, through the proxy",
    .operands = "HOST PORT",
    .least_operands = 2,
    .most_operands = 2,
    .details =
        "The proxy is the one in HTTPS_PROXY, or else the running `stile serve`. A protocol other than TLS\n"
        "or HTTP needs a rule with `raw`. A refusal is printed, and the exit code is 1.\n",
    .example =
        "stile allow git.example.com:22 ssh\nssh -o 'ProxyCommand=stile connect %h %p' git.example.com\n",
    .run = run,
};
