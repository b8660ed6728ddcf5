#include "proxy/keeper/shared/supervisor.h"

#include "base/os/child.h"
#include "base/os/sealed_file.h"
#include "base/os/syscall_filter.h"
#include "base/os/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RESTART_PAUSE = 1000,
    NOTICES_MAX = 200,
    FEW_RULES = 16 << 10,    // bytes; so few are parsed at once
    READING_PATIENCE = 2000, // well within that of a command which waits for the reload
};

typedef struct worker_process {
    worker_slot *slot;
    child_watch watch;
    uv_pipe_t errors; // the worker never holds the owner's terminal
    buffer line, forbidden_call;
    unsigned notices;
    bool has_printed_all, died;
    int code, signal_number;
} worker_process;

static void on_errors_closed(uv_handle_t *handle) {
    worker_process *self = handle->data;
    buffer_free(&self->line);
    buffer_free(&self->forbidden_call);
    free(self);
}

static void report_death(const worker_process *self) {
    supervisor *owner = self->slot->owner;
    owner->last_death = clock_wall();
    slice call = self->signal_number == SIGSYS ? buffer_view(&self->forbidden_call) : SLICE("");
    const char *cause = call.length           ? SYSCALL_FILTER_CAUSE
                        : self->signal_number ? strsignal(self->signal_number)
                                              : "it failed";
    terminal_notice(
        "the worker died (%s%.*s)%s", cause, SLICE_ARGS(call),
        owner->is_stopping || !owner->is_ready ? "" : "; its connections are closed, and another will start");
    audit_event(owner->log, "worker_died",
                json_pack("{si,si,so*}", "code", self->code, "signal", self->signal_number, "call",
                          call.length ? json_from_slice(call) : NULL));
}

// The worker is done with once it has exited and all that it sent and printed has been read.
static void finish_if_gone(worker_process *self) {
    worker_slot *slot = self->slot;
    if (child_watch_is_running(&self->watch) || slot->channel || !self->has_printed_all)
        return;
    if (self->died)
        report_death(self);
    uv_close((uv_handle_t *)&self->errors, on_errors_closed);
    slot->process = NULL;
    slot->owner->handler.on_gone(slot->owner->handler.context, slot->serial);
}

static void kill_worker(const worker_slot *slot) {
    if (slot->process)
        child_watch_kill(&slot->process->watch);
}

static void on_exit_of_worker(child_watch *watch, int wait_status) {
    worker_process *self = CONTAINER_OF(watch, worker_process, watch);
    self->died = !self->slot->owner->is_stopping || wait_status;
    self->code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
    self->signal_number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    finish_if_gone(self);
}

static void note_applied(supervisor *self) {
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].process && self->slots[i].applied != self->generation)
            return;
    bool is_first_time = !self->is_ready;
    self->is_ready = true;
    self->handler.on_applied(self->handler.context, is_first_time);
}

static void note_drained(supervisor *self) {
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].process && !self->slots[i].is_drained)
            return;
    self->handler.on_drained(self->handler.context);
}

static status on_message(void *context, message *received) {
    worker_slot *slot = context;
    if (received->type == MESSAGE_APPLIED) {
        slot->applied = unpack_number(&received->fields, 8);
        note_applied(slot->owner);
    } else if (received->type == MESSAGE_NEXT_RULES_READ) {
        slot->has_read = unpack_number(&received->fields, 8);
    } else if (received->type == MESSAGE_DRAINED) {
        slot->is_drained = true;
        note_drained(slot->owner);
    } else {
        TRY(slot->owner->handler.on_request(slot->owner->handler.context, slot->channel, received));
    }
    return unpack_is_done(&received->fields) ? STATUS_OK : failure(STATUS_INVALID, "its length is wrong");
}

static void on_channel_end(void *context, status result) {
    worker_slot *slot = context;
    if (result)
        terminal_notice("the worker sent a bad message: %s", status_message());
    if (result || !slot->owner->is_stopping)
        kill_worker(slot);
    child_channel_close(TAKE(slot->channel));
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
        uv_read_stop(stream);
        self->has_printed_all = true;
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
    child_watcher *children = slot->owner->children;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return failure_errno("cannot start the worker");
    CLEANUP(descriptor_close) int reading = ends[0], writing = ends[1];
    worker_process *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->slot = slot;
    self->errors.data = self;
    uv_pipe_init(children->signal.loop, &self->errors, 0);
    _Static_assert(CHANNEL_DESCRIPTOR == 3, "it follows the three streams");
    child_options options = {CHILD_DESCRIPTORS(CHILD_NULL, CHILD_NULL, writing, its_end),
                             .group = CHILD_IN_OWN_SESSION};
    pid_t child = uv_pipe_open(&self->errors, descriptor_take(&reading))
                      ? -1
                      : child_spawn_role((char *[]){(char[]){WORKER_NAME}, NULL}, "", options);
    if (child < 0) {
        status result = failure_errno("cannot start the worker");
        uv_close((uv_handle_t *)&self->errors, on_errors_closed);
        return result;
    }
    child_watch_start(&self->watch, children, child, on_exit_of_worker);
    uv_read_start((uv_stream_t *)&self->errors, lend_room, on_worker_printed);
    slot->process = self;
    return STATUS_OK;
}

static status brief(worker_slot *slot, int own_end) {
    supervisor *self = slot->owner;
    TRY(child_channel_open(self->children->signal.loop, own_end,
                           (channel_handler){on_message, on_channel_end, slot, false}, &slot->channel));
    CLEANUP(buffer_free) buffer seat = {0};
    pack_number(&seat, 4, slot->serial);
    pack_number(&seat, 1, (uint64_t)(slot - self->slots));
    pack_number(&seat, 1, self->slot_count);
    TRY(channel_send(slot->channel, MESSAGE_COUNTERS, &seat, self->counters));
    return self->handler.brief(self->handler.context, slot->channel);
}

static status start_worker(supervisor *self, worker_slot *slot) {
    *slot = (worker_slot){
        .owner = self, .serial = self->next_serial++, .restart_at = clock_steady() + RESTART_PAUSE};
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

status supervisor_tend(supervisor *self) {
    bool has_started = false;
    status result = STATUS_OK;
    for (worker_slot *each = self->slots; each < self->slots + self->slot_count && !result; each++) {
        if (each->process || clock_steady() < each->restart_at)
            continue;
        result = start_worker(self, each);
        has_started |= !result;
    }
    if (has_started && supervisor_send_settings(self)) {
        supervisor_kill_all(self);
        return STATUS_SYSTEM;
    }
    return result;
}

status supervisor_send_settings(supervisor *self) {
    CLEANUP(buffer_free) buffer packed = {0}, fields = {0};
    CLEANUP(descriptor_close) int file = -1;
    TRY(self->handler.pack_settings(self->handler.context, &packed));
    TRY(sealed_file_make(buffer_view(&packed), &file));
    pack_number(&fields, 8, ++self->generation);
    TRY(buffer_status(&fields));
    supervisor_tell_all(self, MESSAGE_SETTINGS, &fields, file);
    return STATUS_OK;
}

// None of these starts a reload, or depends on a message that it overtakes.
static bool can_go_ahead(message_type type) {
    return type == MESSAGE_WANT_LEAF || type == MESSAGE_WANT_ROOTS || type == MESSAGE_TRAFFIC ||
           type == MESSAGE_NEXT_RULES_READ;
}

void supervisor_serve_ahead(supervisor *self) {
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].channel)
            channel_serve_ahead(self->slots[i].channel, can_go_ahead);
}

// False if no worker is still reading.
static bool wait_for_readers(const supervisor *self, milliseconds patience) {
    struct pollfd watched[WORKERS_MAX];
    nfds_t count = 0;
    bool is_any_reading = false;
    for (const worker_slot *each = self->slots; each < self->slots + self->slot_count; each++) {
        if (!each->channel || !channel_watch_ahead(each->channel, &watched[count]))
            continue;
        count++;
        is_any_reading |= each->has_read <= self->generation;
    }
    if (is_any_reading)
        poll(watched, count, (int)patience);
    return is_any_reading;
}

void supervisor_send_rules_ahead(supervisor *self, slice packed) {
    CLEANUP(buffer_free) buffer fields = {0};
    CLEANUP(descriptor_close) int file = -1;
    if (!self->is_ready || packed.length <= FEW_RULES || sealed_file_make(packed, &file))
        return;
    pack_number(&fields, 8, self->generation + 1);
    supervisor_tell_all(self, MESSAGE_NEXT_RULES, &fields, file);
    milliseconds end = clock_steady() + READING_PATIENCE;
    for (milliseconds left; (left = end - clock_steady()) > 0 && wait_for_readers(self, left);)
        supervisor_serve_ahead(self);
}

bool supervisor_has_workers(const supervisor *self) {
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].process)
            return true;
    return false;
}

void supervisor_kill_all(supervisor *self) {
    for (size_t i = 0; i < self->slot_count; i++)
        kill_worker(&self->slots[i]);
}

void supervisor_reap_all(supervisor *self) {
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].process)
            child_watch_cancel(&self->slots[i].process->watch);
}

static void tell(worker_slot *slot, message_type type, const buffer *fields, int descriptor) {
    if (!slot->channel || channel_send(slot->channel, type, fields, descriptor))
        kill_worker(slot);
}

void supervisor_tell_all(supervisor *self, message_type type, const buffer *fields, int descriptor) {
    for (size_t i = 0; i < self->slot_count; i++)
        tell(&self->slots[i], type, fields, descriptor);
}

void supervisor_tell(supervisor *self, uint64_t id, message_type type, const buffer *fields) {
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].serial == supervisor_serial_of(id))
            tell(&self->slots[i], type, fields, -1);
}
