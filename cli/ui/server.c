#include "cli/ui/server.h"

#include "base/names/address.h"
#include "base/random.h"
#include "cli/ui/api.h"
#include "cli/ui/page.h"
#include "proxy/channel/listeners.h"

#include <errno.h>
#include <openssl/crypto.h>

enum { CONNECTIONS_MAX = 128, IDLE_SECONDS = 60, BODY_MAX = 64 << 10 };

static slice field(struct MHD_Connection *connection, const char *name) {
    return slice_of(web.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name));
}

// Guards against DNS rebinding: any other Host is a web site's name that has been pointed at loopback.
static bool is_own_host(const ui_server *self, slice host) {
    slice name = slice_cut(&host, ':');
    uint64_t port = 80;
    return (slice_is(name, UI_ADDRESS) || slice_is(name, "localhost")) &&
           (!host.length || slice_to_number(host, UINT16_MAX, &port)) && port == self->port;
}

// A browser leaves Origin out of the page's own GET requests.
static bool is_own_origin(slice origin, slice host) {
    return !origin.data || (slice_skip(&origin, SLICE("http://")) && slice_equal(origin, host));
}

static bool has_token(const ui_server *self, slice given) {
    return slice_skip(&given, SLICE("Bearer ")) && given.length == sizeof self->token &&
           CRYPTO_memcmp(given.data, self->token, sizeof self->token) == 0;
}

// Runs when the head has come, so no body is read from a stranger. It replies unless the request may go on.
static enum MHD_Result admit(const ui_server *self, const ui_request *request, void **body) {
    struct MHD_Connection *connection = request->connection;
    slice host = field(connection, "Host");
    if (!is_own_host(self, host))
        return ui_reply_error(connection, MHD_HTTP_FORBIDDEN, "wrong Host: use the address that was printed");
    if (!is_own_origin(field(connection, "Origin"), host))
        return ui_reply_error(connection, MHD_HTTP_FORBIDDEN, "wrong Origin: other sites may not call stile");
    if (!slice_starts_with(request->path, SLICE("/api/")))
        return ui_page_serve(request);
    if (!has_token(self, field(connection, "Authorization")))
        return ui_reply_error(connection, MHD_HTTP_UNAUTHORIZED,
                              "wrong token: use the address that was printed");
    buffer *made = *body = calloc(1, sizeof *made);
    if (!made)
        return MHD_NO;
    made->ceiling = BODY_MAX;
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **body) {
    (void)version;
    const ui_server *self = context;
    ui_request request = {.connection = connection, .method = method, .path = slice_of(path)};
    if (!*body)
        return admit(self, &request, body);
    if (*upload_size) {
        buffer_put(*body, slice_bytes(upload, *upload_size));
        *upload_size = 0;
        return MHD_YES;
    }
    if (buffer_status(*body))
        return ui_reply_error(connection, 413, "the body is over 64 KiB"); // its name differs by version
    request.body = buffer_view(*body);
    return ui_api_serve(self->home, &request);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **body,
                         enum MHD_RequestTerminationCode why) {
    (void)context, (void)connection, (void)why;
    if (*body)
        buffer_free(*body);
    free(TAKE(*body));
}

// LISTEN_BACKLOG marks it as a stile's, so no proxy will carry an agent to it, whatever the rules allow.
static status open_listener(ui_server *self, int *out) {
    socket_address address = {
        .v4 = {.sin_family = AF_INET, .sin_port = htons(self->port), .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    socklen_t length = sizeof address.v4;
    CLEANUP(descriptor_close) int made = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(made, &address.any, length) < 0 || listen(made, LISTEN_BACKLOG) < 0 ||
        getsockname(made, &address.any, &length) < 0)
        return errno == EADDRINUSE
                   ? failure(STATUS_SYSTEM, "port %u is in use; choose another, or leave out --port",
                             self->port)
                   : failure_errno("cannot listen on " UI_ADDRESS ":%u", self->port);
    self->port = ntohs(address.v4.sin_port);
    *out = descriptor_take(&made);
    return STATUS_OK;
}

status ui_server_start(ui_server *self) {
    random_text(self->token, sizeof self->token, SLICE("abcdefghijklmnopqrstuvwxyz0123456789"));
    int listener = -1;
    TRY(web_load());
    TRY(open_listener(self, &listener));
    self->daemon = web.MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL, on_request,
        self, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
        NULL, MHD_OPTION_END);
    return self->daemon ? STATUS_OK : failure(STATUS_SYSTEM, "cannot start the web server");
}

void ui_server_stop(ui_server *self) {
    if (self->daemon)
        web.MHD_stop_daemon(TAKE(self->daemon));
    OPENSSL_cleanse(self->token, sizeof self->token);
}
