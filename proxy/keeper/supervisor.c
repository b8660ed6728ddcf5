#include "proxy/keeper/supervisor.h"

#include "base/os/process.h"
#include "base/os/syscall_filter.h"
#include "base/os/terminal.h"
#include "proxy/keeper/child_environment.h"
#include "proxy/keeper/state.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RESTART_PAUSE = 1000, NOTICES_MAX = 200 };

typedef struct worker_process {
    worker_slot *slot;
    uv_process_t process;
    uv_pipe_t errors; // the worker never holds the owner's terminal
    buffer line, forbidden_call;
    unsigned notices;
    int open_handles;
    bool exited, died;
    int64_t code;
    int signal_number;
    milliseconds started;
} worker_process;

static void on_handle_closed(uv_handle_t *handle) {
    worker_process *self = handle->data;
    if (--self->open_handles)
        return;
    buffer_free(&self->line);
    buffer_free(&self->forbidden_call);
    free(self);
}

static void report_death(const worker_process *self) {
    keeper *owner = self->slot->keeper;
    slice call = self->signal_number == SIGSYS ? buffer_view(&self->forbidden_call) : SLICE("");
    const char *cause = call.length           ? SYSCALL_FILTER_CAUSE
                        : self->signal_number ? strsignal(self->signal_number)
                                              : "it failed";
    terminal_notice(
        "the worker died (%s%.*s)%s", cause, SLICE_ARGS(call),
        owner->stopping || !owner->ready ? "" : "; its connections are closed, and another will start");
    audit_event(owner->audit, "worker_died",
                json_pack("{sI,si,so*}", "code", (json_int_t)self->code, "signal", self->signal_number,
                          "call", call.length ? json_from_slice(call) : NULL));
}

// The worker is done with once it has exited and all that it sent and printed has been read.
static void finish_if_gone(worker_process *self) {
    worker_slot *slot = self->slot;
    keeper *owner = slot->keeper;
    if (!self->exited || slot->channel || !uv_is_closing((uv_handle_t *)&self->errors))
        return;
    if (self->died)
        report_death(self);
    uv_close((uv_handle_t *)&self->process, on_handle_closed);
    slot->process = NULL;
    slot->restart_at = self->started + RESTART_PAUSE;
    questions_withdraw_all(owner, slot->serial);
    oauth_lock_abandon(owner, slot->serial);
    if (owner->stopping && !supervisor_has_workers(owner))
        uv_stop(&owner->loop);
    else if (!owner->ready)
        keeper_stop(owner, STATUS_SYSTEM);
}

static void kill_worker(worker_slot *slot) {
    if (slot->process && !slot->process->exited)
        uv_process_kill(&slot->process->process, SIGKILL);
}

static void on_exit_of_worker(uv_process_t *handle, int64_t code, int signal_number) {
    worker_process *self = handle->data;
    self->exited = true;
    self->died = !self->slot->keeper->stopping || code || signal_number;
    self->code = code;
    self->signal_number = signal_number;
    finish_if_gone(self);
}

static void on_channel_end(void *context, status result) {
    worker_slot *slot = context;
    if (result)
        terminal_notice("the worker sent a bad message: %s", status_message());
    if (result || !slot->keeper->stopping)
        kill_worker(slot);
    channel_close(TAKE(slot->channel));
    finish_if_gone(slot->process);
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
        slice line = slice_cut(&rest, '\n'), call = syscall_filter_reported_call(line);
        if (call.length && !buffer_length(&self->forbidden_call))
            buffer_put(&self->forbidden_call, call);
        else if (self->notices++ < NOTICES_MAX)
            terminal_notice("worker: %.*s", SLICE_ARGS(line));
    }
    buffer_consume(&self->line, buffer_length(&self->line) - rest.length);
}

static status spawn(worker_slot *slot, int its_end) {
    keeper *owner = slot->keeper;
    worker_process *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    *self = (worker_process){.slot = slot, .open_handles = 2, .started = clock_steady()};
    self->process.data = self->errors.data = self;
    uv_pipe_init(&owner->loop, &self->errors, 0);
    char name[] = WORKER_NAME, *environment[CHILD_ENVIRONMENT_MAX];
    child_environment_choose("", environment);
    uv_stdio_container_t descriptors[] = {
        [STDERR_FILENO] = {UV_CREATE_PIPE | UV_WRITABLE_PIPE, {.stream = (uv_stream_t *)&self->errors}},
        [CHANNEL_DESCRIPTOR] = {UV_INHERIT_FD, {.fd = its_end}},
    };
    uv_process_options_t options = {.exit_cb = on_exit_of_worker,
                                    .file = PROCESS_OWN_PROGRAM,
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
        return failure(STATUS_SYSTEM, "cannot start the worker: %s", status_error_text(-error));
    }
    uv_read_start((uv_stream_t *)&self->errors, lend_room, on_worker_printed);
    slot->process = self;
    return STATUS_OK;
}

static status brief(worker_slot *slot, int own_end) {
    keeper *self = slot->keeper;
    TRY(channel_open(&self->loop, own_end,
                     (channel_handler){worker_request_handle, on_channel_end, slot, false}, &slot->channel));
    CLEANUP(buffer_free) buffer health = {0}, seat = {0};
    keeper_pack_health(self, &health);
    TRY(channel_send(slot->channel, MESSAGE_HEALTH, &health, -1));
    pack_number(&seat, 4, slot->serial);
    pack_number(&seat, 1, (uint64_t)(slot - self->slots));
    pack_number(&seat, 1, self->slot_count);
    TRY(channel_send(slot->channel, MESSAGE_COUNTERS, &seat, self->counters));
    for (const listening *each = self->listeners; each < self->listeners + self->listener_count; each++)
        TRY(keeper_give_socket(slot->channel, each->is_tls ? SOCKET_FOR_TLS : SOCKET_FOR_OWNER,
                               each->descriptor));
    for (size_t i = 0; i < self->inside_count; i++)
        if (self->inside[i].descriptor >= 0)
            TRY(keeper_give_socket(slot->channel, self->inside[i].role, self->inside[i].descriptor));
    return STATUS_OK;
}

static status start_worker(keeper *self, worker_slot *slot) {
    *slot = (worker_slot){
        .keeper = self, .serial = self->next_serial++, .restart_at = clock_steady() + RESTART_PAUSE};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return failure_errno("cannot start the worker");
    CLEANUP(descriptor_close) int own_end = ends[0], its_end = ends[1];
    TRY(spawn(slot, its_end));
    status result = brief(slot, descriptor_take(&own_end));
    if (result)
        kill_worker(slot);
    return result;
}

status supervisor_tend(keeper *self) {
    bool has_started = false;
    status result = STATUS_OK;
    for (worker_slot *each = self->slots; each < self->slots + self->slot_count && !result; each++) {
        if (each->process || clock_steady() < each->restart_at)
            continue;
        result = start_worker(self, each);
        has_started |= !result;
    }
    if (has_started && reload_send_settings(self)) {
        supervisor_kill_all(self);
        return STATUS_SYSTEM;
    }
    return result;
}

bool supervisor_has_workers(const keeper *self) {
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].process)
            return true;
    return false;
}

void supervisor_kill_all(keeper *self) {
    for (size_t i = 0; i < self->slot_count; i++)
        kill_worker(&self->slots[i]);
}

void supervisor_reap_all(keeper *self) {
    supervisor_kill_all(self);
    for (const worker_slot *each = self->slots; each < self->slots + self->slot_count; each++)
        if (each->process && !each->process->exited)
            (void)TEMP_FAILURE_RETRY(waitpid(uv_process_get_pid(&each->process->process), NULL, 0));
}

static void tell(worker_slot *slot, message_type type, const buffer *fields, int descriptor) {
    if (!slot->channel || channel_send(slot->channel, type, fields, descriptor))
        kill_worker(slot);
}

void supervisor_tell_all(keeper *self, message_type type, const buffer *fields, int descriptor) {
    for (size_t i = 0; i < self->slot_count; i++)
        tell(&self->slots[i], type, fields, descriptor);
}

void supervisor_tell(keeper *self, uint64_t id, message_type type, const buffer *fields) {
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].serial == supervisor_serial_of(id))
            tell(&self->slots[i], type, fields, -1);
}
