// Starts the worker, passes on what it prints, and has another started if it dies.
#include "base/terminal.h"
#include "proxy/keeper/child_environment.h"
#include "proxy/keeper/state.h"

#include <sys/socket.h>
#include <unistd.h>

enum { RESTART_PAUSE = 1000, NOTICES_MAX = 200 };

typedef struct worker_process {
    keeper *keeper;
    uv_process_t process;
    uv_pipe_t errors; // the worker never holds the owner's terminal
    buffer line;
    unsigned notices;
    int open_handles;
    bool exited;
    milliseconds started;
} worker_process;

static void on_handle_closed(uv_handle_t *handle) {
    worker_process *self = handle->data;
    if (--self->open_handles)
        return;
    buffer_free(&self->line);
    free(self);
}

// The worker is done with once it has exited and all that it sent and printed has been read.
static void finish_if_gone(worker_process *self) {
    keeper *owner = self->keeper;
    if (!self->exited || owner->channel || !uv_is_closing((uv_handle_t *)&self->errors))
        return;
    uv_close((uv_handle_t *)&self->process, on_handle_closed);
    owner->worker = NULL;
    questions_withdraw_all(owner);
    oauth_turn_release(owner);
    owner->restart_at = self->started + RESTART_PAUSE;
    if (owner->stopping)
        uv_stop(&owner->loop);
    else if (!owner->ready)
        keeper_stop(owner, STATUS_SYSTEM);
}

static void on_exit_of_worker(uv_process_t *handle, int64_t code, int signal_number) {
    worker_process *self = handle->data;
    keeper *owner = self->keeper;
    self->exited = true;
    if (!owner->stopping || code || signal_number) {
        terminal_notice(
            "the worker died (%s)%s", signal_number ? strsignal(signal_number) : "it failed",
            owner->stopping || !owner->ready ? "" : "; its connections are closed, and another will start");
        audit_event(owner->audit, "worker_died",
                    json_pack("{sI,si}", "code", (json_int_t)code, "signal", signal_number));
    }
    finish_if_gone(self);
}

static void on_channel_end(void *context, status result) {
    keeper *self = context;
    if (result)
        terminal_notice("the worker sent a bad message: %s", status_message());
    if (result || !self->stopping)
        supervisor_kill_worker(self);
    channel_close(TAKE(self->channel));
    finish_if_gone(self->worker);
}

static void lend_room(uv_handle_t *handle, size_t suggested, uv_buf_t *out) {
    (void)suggested;
    char *room = buffer_reserve(&((worker_process *)handle->data)->line, STATUS_MESSAGE_MAX);
    *out = uv_buf_init(room, room ? STATUS_MESSAGE_MAX : 0);
}

static void on_worker_printed(uv_stream_t *stream, ssize_t count, const uv_buf_t *room) {
    (void)room;
    worker_process *self = stream->data;
    if (count < 0) {
        uv_close((uv_handle_t *)stream, on_handle_closed);
        finish_if_gone(self);
        return;
    }
    buffer_commit(&self->line, (size_t)count);
    slice rest = buffer_view(&self->line);
    while (slice_contains(rest, '\n') || rest.length > STATUS_MESSAGE_MAX) {
        slice line = slice_cut(&rest, '\n');
        if (self->notices++ < NOTICES_MAX)
            terminal_notice("worker: %.*s", SLICE_ARGS(line));
    }
    buffer_consume(&self->line, buffer_length(&self->line) - rest.length);
}

static status spawn(keeper *owner, int its_end) {
    worker_process *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    *self = (worker_process){.keeper = owner, .open_handles = 2, .started = clock_steady()};
    self->process.data = self->errors.data = self;
    uv_pipe_init(&owner->loop, &self->errors, 0);
    char name[] = WORKER_NAME, *environment[CHILD_ENVIRONMENT_MAX];
    child_environment_choose("", environment);
    uv_stdio_container_t descriptors[] = {
        [STDERR_FILENO] = {UV_CREATE_PIPE | UV_WRITABLE_PIPE, {.stream = (uv_stream_t *)&self->errors}},
        [CHANNEL_DESCRIPTOR] = {UV_INHERIT_FD, {.fd = its_end}},
    };
    uv_process_options_t options = {.exit_cb = on_exit_of_worker,
                                    .file = "/proc/self/exe",
                                    .args = (char *[]){name, NULL},
                                    .env = environment,
                                    .cwd = "/",
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio_count = COUNT(descriptors),
                                    .stdio = descriptors};
    int error = uv_spawn(&owner->loop, &self->process, &options);
    if (error) {
        uv_close((uv_handle_t *)&self->process, on_handle_closed);
        uv_close((uv_handle_t *)&self->errors, on_handle_closed);
        return failure(STATUS_SYSTEM, "cannot start the worker: %s", uv_strerror(error));
    }
    uv_read_start((uv_stream_t *)&self->errors, lend_room, on_worker_printed);
    owner->worker = self;
    return STATUS_OK;
}

static status brief(keeper *self, int own_end) {
    TRY(channel_open(&self->loop, own_end,
                     (channel_handler){worker_request_handle, on_channel_end, self, false}, &self->channel));
    CLEANUP(buffer_free) buffer writable = {0};
    pack_number(&writable, 1, !self->log_failed);
    TRY(channel_send(self->channel, MESSAGE_LOG_STATE, &writable, -1));
    TRY(channel_send(self->channel, MESSAGE_LEDGER, NULL, self->ledger));
    for (size_t i = 0; i < self->listener_count; i++)
        TRY(keeper_give_socket(self, self->listeners[i].is_tls ? SOCKET_FOR_TLS : SOCKET_FOR_OWNER,
                               self->listeners[i].descriptor));
    for (size_t i = 0; i < self->inside_count; i++)
        if (self->inside[i].descriptor >= 0)
            TRY(keeper_give_socket(self, self->inside[i].role, self->inside[i].descriptor));
    return reload_send_settings(self);
}

status supervisor_start_worker(keeper *self) {
    self->restart_at = clock_steady() + RESTART_PAUSE;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return failure_errno("cannot start the worker");
    CLEANUP(descriptor_close) int own_end = ends[0], its_end = ends[1];
    TRY(spawn(self, its_end));
    status result = brief(self, descriptor_take(&own_end));
    if (result)
        supervisor_kill_worker(self);
    return result;
}

void supervisor_kill_worker(keeper *self) {
    if (self->worker && !self->worker->exited)
        uv_process_kill(&self->worker->process, SIGKILL);
}
