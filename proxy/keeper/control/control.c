#include "proxy/keeper/control/control.h"

#include "base/os/unix_socket.h"
#include "control/web/web_library.h"

#include <unistd.h>

enum { CONNECTIONS_MAX = 128, BODY_MAX = 64 << 10, EVENT_BACKLOG = 4 << 20, BLOCK = 16 << 10 };

struct control {
    route_context routes;
    file_path path;
    int listener; // the daemon's
    struct MHD_Daemon *daemon;
    uv_poll_t poll;
    uv_idle_t soon; // libmicrohttpd must not be run from within itself
    int open_handles;
};

// One request. It becomes a subscriber if it asks for events.
typedef struct {
    control *server;
    struct MHD_Connection *connection;
    buffer body;
    subscriber subscriber;
    bool suspended;
} caller;

static void run_soon(uv_idle_t *handle) {
    control *self = handle->data;
    MHD_UNSIGNED_LONG_LONG wait = 0;
    uv_idle_stop(handle);
    web.MHD_run(self->daemon);
    if (web.MHD_get_timeout(self->daemon, &wait) == MHD_YES && wait == 0)
        uv_idle_start(handle, run_soon);
}

static void on_ready(uv_poll_t *handle, int result, int events) {
    (void)result, (void)events;
    run_soon(&((control *)handle->data)->soon);
}

static void wake(subscriber *listener) {
    caller *self = CONTAINER_OF(listener, caller, subscriber);
    if (!self->suspended)
        return;
    self->suspended = false;
    web.MHD_resume_connection(self->connection);
    uv_idle_start(&self->server->soon, run_soon);
}

static ssize_t give_events(void *context, uint64_t position, char *into, size_t room) {
    (void)position;
    caller *self = context;
    if (self->subscriber.is_gone || self->subscriber.events.failed)
        return (ssize_t)MHD_CONTENT_READER_END_WITH_ERROR;
    slice next = slice_head(buffer_view(&self->subscriber.events), room);
    bytes_copy(into, room, next);
    buffer_consume(&self->subscriber.events, next.length);
    if (!next.length) {
        self->suspended = true;
        web.MHD_suspend_connection(self->connection);
    }
    return (ssize_t)next.length;
}

static enum MHD_Result respond(const caller *to, unsigned code, const char *type,
                               struct MHD_Response *response) {
    if (!response)
        return MHD_NO;
    bool queued = web.MHD_add_response_header(response, "Content-Type", type) &&
                  web.MHD_queue_response(to->connection, code, response);
    web.MHD_destroy_response(response);
    return queued ? MHD_YES : MHD_NO;
}

static bool has_option(const caller *from, const char *name) {
    return slice_is(slice_of(web.MHD_lookup_connection_value(from->connection, MHD_GET_ARGUMENT_KIND, name)),
                    "1");
}

static enum MHD_Result subscribe(control *self, caller *from) {
    subscriber *listener = &from->subscriber;
    listener->is_approver = has_option(from, "approver");
    listener->is_person = listener->is_approver && has_option(from, "person");
    listener->wants_traffic = has_option(from, "traffic");
    list_append(&self->routes.subscribers->items, &listener->link);
    questions_greet(self->routes.desk, listener);
    buffer_put_text(&listener->events, "{\"type\":\"ready\"}\n");
    return respond(from, MHD_HTTP_OK, "application/x-ndjson",
                   web.MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK, give_events, from, NULL));
}

static status call_route(control *self, const caller *from, const char *method, const char *url,
                         json_t **reply) {
    OWNED(json_decref) json_t *body = NULL;
    TRY(buffer_status(&from->body));
    if (buffer_length(&from->body))
        TRY(json_parse(buffer_view(&from->body), &body));
    return routes_call(&self->routes, method, slice_of(url), body, reply);
}

static enum MHD_Result serve(control *self, const caller *from, const char *method, const char *url) {
    OWNED(json_decref) json_t *reply = NULL;
    status result = call_route(self, from, method, url, &reply);
    if (result)
        reply = json_pack("{so}", "error", json_from_text(status_message()));
    CLEANUP(buffer_free) buffer text = {0};
    if (json_write(reply, &text))
        return MHD_NO;
    buffer_put_byte(&text, '\n');
    unsigned code = result == STATUS_OK                                      ? 200
                    : result == STATUS_NOT_FOUND                             ? 404
                    : result == STATUS_REFUSED                               ? 409
                    : result == STATUS_INVALID || result == STATUS_TOO_LARGE ? 400
                                                                             : 500;
    return respond(from, code, "application/json",
                   web.MHD_create_response_from_buffer(buffer_length(&text), (void *)buffer_view(&text).data,
                                                       MHD_RESPMEM_MUST_COPY));
}

// Called once with the head, then with each piece of the body, then with none.
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_length, void **state) {
    (void)version;
    caller *from = *state;
    if (!from) {
        const union MHD_ConnectionInfo *about =
            web.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
        if (!about || !unix_socket_is_from_here(about->connect_fd, ((control *)context)->listener))
            return MHD_NO; // a confined agent must not answer its own questions
        *state = from = calloc(1, sizeof *from);
        if (from)
            *from = (caller){
                .server = context,
                .connection = connection,
                .body.ceiling = BODY_MAX,
                .subscriber = {.socket = about->connect_fd, .events.ceiling = EVENT_BACKLOG, .wake = wake}};
        return from ? MHD_YES : MHD_NO;
    }
    if (*piece_length) {
        buffer_put(&from->body, (slice){piece, *piece_length});
        *piece_length = 0;
        return MHD_YES;
    }
    return strcmp(method, "GET") == 0 && strcmp(url, "/v1/events") == 0 ? subscribe(context, from)
                                                                        : serve(context, from, method, url);
}

static void on_request_done(void *context, struct MHD_Connection *connection, void **state,
                            enum MHD_RequestTerminationCode code) {
    (void)context, (void)connection, (void)code;
    caller *from = TAKE(*state);
    if (!from)
        return;
    list_remove(&from->subscriber.link);
    buffer_free(&from->body);
    buffer_free(&from->subscriber.events);
    free(from);
}

static status start_daemon(control *self) {
    const proxy_identity *identity = self->routes.identity;
    TRY(web_load());
    TRY(file_path_format(&self->path, "%s/run/%s.sock", identity->home->runtime.text, identity->session));
    TRY(file_make_folders(file_path_parent(self->path.text).text));
    TRY(unix_socket_listen(self->path.text, &self->listener));
    self->daemon = web.MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request,
                                        self, MHD_OPTION_LISTEN_SOCKET, self->listener,
                                        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
                                        MHD_OPTION_NOTIFY_COMPLETED, on_request_done, NULL, MHD_OPTION_END);
    const union MHD_DaemonInfo *about =
        self->daemon ? web.MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD) : NULL;
    if (!about || uv_poll_init(self->soon.loop, &self->poll, about->epoll_fd))
        return failure(STATUS_SYSTEM, "cannot serve the control API on %s", self->path.text);
    self->open_handles++;
    uv_poll_start(&self->poll, UV_READABLE, on_ready);
    return STATUS_OK;
}

status control_open(uv_loop_t *loop, route_context routes, control **out) {
    control *self = *out = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->routes = routes;
    self->poll.data = self->soon.data = self;
    uv_idle_init(loop, &self->soon);
    self->open_handles = 1;
    return start_daemon(self);
}

const char *control_path(const control *self) {
    return self->path.text;
}

static void on_closed(uv_handle_t *handle) {
    control *self = handle->data;
    if (--self->open_handles == 0)
        free(self);
}

void control_close(control *self) {
    if (!self)
        return;
    LIST_EACH (link, &self->routes.subscribers->items) {
        CONTAINER_OF(link, subscriber, link)->is_gone = true;
        wake(CONTAINER_OF(link, subscriber, link)); // the daemon cannot stop while one is suspended
    }
    if (self->open_handles == 2)
        uv_close((uv_handle_t *)&self->poll, on_closed);
    uv_close((uv_handle_t *)&self->soon, on_closed);
    if (self->daemon)
        web.MHD_stop_daemon(self->daemon);
    unlink(self->path.text);
}
