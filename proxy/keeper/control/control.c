#include "audit/audit_format.h"
#include "base/os/unix_socket.h"
#include "proxy/keeper/control/routes.h"
#include "proxy/keeper/state.h"

#include <microhttpd.h>
#include <poll.h>
#include <unistd.h>

enum {
    CONNECTIONS_MAX = 128,
    BODY_MAX = 64 << 10,
    TRAFFIC_BACKLOG = 1 << 20,
    EVENT_BACKLOG = 4 << 20,
    BLOCK = 16 << 10
};

struct control {
    keeper *keeper;
    file_path path;
    int listener; // the daemon's
    struct MHD_Daemon *daemon;
    uv_poll_t poll;
    uv_idle_t soon; // libmicrohttpd must not be run from within itself
    list subscribers;
    int open_handles;
};

// One request. It becomes a subscriber if it asks for events.
typedef struct {
    list_link link;
    struct MHD_Connection *connection;
    buffer body, events;
    bool approver, wants_traffic, suspended, gone;
} caller;

static void run_soon(uv_idle_t *handle) {
    control *self = handle->data;
    MHD_UNSIGNED_LONG_LONG wait = 0;
    uv_idle_stop(handle);
    MHD_run(self->daemon);
    if (MHD_get_timeout(self->daemon, &wait) == MHD_YES && wait == 0)
        uv_idle_start(handle, run_soon);
}

static void on_ready(uv_poll_t *handle, int result, int events) {
    (void)result, (void)events;
    run_soon(&((control *)handle->data)->soon);
}

static void wake(control *self, caller *subscriber) {
    if (!subscriber->suspended)
        return;
    subscriber->suspended = false;
    MHD_resume_connection(subscriber->connection);
    uv_idle_start(&self->soon, run_soon);
}

static void put_event(caller *subscriber, json_t *event) {
    subscriber->gone |= json_write(event, &subscriber->events) != STATUS_OK;
    buffer_put_byte(&subscriber->events, '\n');
}

void control_announce(control *self, json_t *event) {
    LIST_EACH (link, &self->subscribers) {
        put_event(CONTAINER_OF(link, caller, link), event);
        wake(self, CONTAINER_OF(link, caller, link));
    }
    json_decref(event);
}

void control_announce_traffic(control *self, const traffic *record) {
    LIST_EACH (link, &self->subscribers) {
        caller *each = CONTAINER_OF(link, caller, link);
        if (!each->wants_traffic || buffer_length(&each->events) > TRAFFIC_BACKLOG)
            continue;
        buffer_put_text(&each->events, "{\"type\":\"traffic\",\"record\":{\"time\":\"");
        clock_format_time(clock_wall(), true, &each->events);
        buffer_printf(&each->events, "\",\"session\":\"%s\",\"event\":\"%s\"", self->keeper->session,
                      audit_traffic_event(record));
        audit_put_traffic(record, &each->events);
        buffer_put_text(&each->events, "}}\n");
        wake(self, each);
    }
}

// libmicrohttpd does not watch a suspended connection, so it cannot tell that its caller has left.
size_t control_count_approvers(control *self) {
    size_t count = 0;
    LIST_EACH (link, &self->subscribers) {
        caller *each = CONTAINER_OF(link, caller, link);
        const union MHD_ConnectionInfo *about =
            MHD_get_connection_info(each->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
        each->gone |=
            !about || each->events.failed || poll(&(struct pollfd){.fd = about->connect_fd}, 1, 0) > 0;
        count += each->approver && !each->gone;
        if (each->gone)
            wake(self, each);
    }
    return count;
}

void control_tend(control *self) {
    control_count_approvers(self);
}

static ssize_t give_events(void *context, uint64_t position, char *into, size_t room) {
    (void)position;
    caller *self = context;
    if (self->gone || self->events.failed)
        return (ssize_t)MHD_CONTENT_READER_END_WITH_ERROR;
    slice next = slice_head(buffer_view(&self->events), room);
    bytes_copy(into, room, next);
    buffer_consume(&self->events, next.length);
    if (!next.length) {
        self->suspended = true;
        MHD_suspend_connection(self->connection);
    }
    return (ssize_t)next.length;
}

static enum MHD_Result respond(const caller *to, unsigned code, const char *type,
                               struct MHD_Response *response) {
    if (!response)
        return MHD_NO;
    bool queued = MHD_add_response_header(response, "Content-Type", type) &&
                  MHD_queue_response(to->connection, code, response);
    MHD_destroy_response(response);
    return queued ? MHD_YES : MHD_NO;
}

static bool has_option(const caller *from, const char *name) {
    return slice_is(slice_of(MHD_lookup_connection_value(from->connection, MHD_GET_ARGUMENT_KIND, name)),
                    "1");
}

static enum MHD_Result subscribe(control *self, caller *from) {
    from->approver = has_option(from, "approver");
    from->wants_traffic = has_option(from, "traffic");
    list_append(&self->subscribers, &from->link);
    LIST_EACH (link, &self->keeper->desk.open) {
        OWNED(json_decref)
        json_t *event = json_pack("{ss so}", "type", "question", "question",
                                  question_to_json(self->keeper, CONTAINER_OF(link, question, link)));
        put_event(from, event);
    }
    buffer_put_text(&from->events, "{\"type\":\"ready\"}\n");
    return respond(from, MHD_HTTP_OK, "application/x-ndjson",
                   MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK, give_events, from, NULL));
}

static status call_route(control *self, const caller *from, const char *method, const char *url,
                         json_t **reply) {
    OWNED(json_decref) json_t *body = NULL;
    TRY(buffer_status(&from->body));
    if (buffer_length(&from->body))
        TRY(json_parse(buffer_view(&from->body), &body));
    return routes_call(self->keeper, method, slice_of(url), body, reply);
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
                   MHD_create_response_from_buffer(buffer_length(&text), (void *)buffer_view(&text).data,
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
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
        if (!about || !unix_socket_is_from_here(about->connect_fd, ((control *)context)->listener))
            return MHD_NO; // a confined agent must not answer its own questions
        *state = from = calloc(1, sizeof *from);
        if (from)
            *from =
                (caller){.connection = connection, .body.ceiling = BODY_MAX, .events.ceiling = EVENT_BACKLOG};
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
    list_remove(&from->link);
    buffer_free(&from->body);
    buffer_free(&from->events);
    free(from);
}

static status start_daemon(control *self) {

    TRY(file_path_format(&self->path, "%s/run/%s.sock", self->keeper->home->runtime.text,
                         self->keeper->session));
    TRY(file_make_folders(file_path_parent(self->path.text).text));
    TRY(unix_socket_listen(self->path.text, &self->listener));
    self->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, self,
                                    MHD_OPTION_LISTEN_SOCKET, self->listener, MHD_OPTION_CONNECTION_LIMIT,
                                    (unsigned)CONNECTIONS_MAX, MHD_OPTION_NOTIFY_COMPLETED, on_request_done,
                                    NULL, MHD_OPTION_END);
    const union MHD_DaemonInfo *about =
        self->daemon ? MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD) : NULL;
    if (!about || uv_poll_init(&self->keeper->loop, &self->poll, about->epoll_fd))
        return failure(STATUS_SYSTEM, "cannot serve the control API on %s", self->path.text);
    self->open_handles++;
    uv_poll_start(&self->poll, UV_READABLE, on_ready);
    return STATUS_OK;
}

status control_open(keeper *owner, control **out) {
    control *self = *out = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->keeper = owner;
    self->poll.data = self->soon.data = self;
    uv_idle_init(&owner->loop, &self->soon);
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
    LIST_EACH (link, &self->subscribers) {
        CONTAINER_OF(link, caller, link)->gone = true;
        wake(self, CONTAINER_OF(link, caller, link)); // the daemon cannot stop while one is suspended
    }
    if (self->open_handles == 2)
        uv_close((uv_handle_t *)&self->poll, on_closed);
    uv_close((uv_handle_t *)&self->soon, on_closed);
    if (self->daemon)
        MHD_stop_daemon(self->daemon);
    unlink(self->path.text);
}
