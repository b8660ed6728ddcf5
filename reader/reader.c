#include "reader/reader.h"

#include "base/clock.h"
#include "base/os/child.h"
#include "base/os/file.h"
#include "base/os/signals.h"
#include "base/os/syscall_filter.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 20, BLOCK = 64 << 10 };

static status start(reader *self, reader_job job) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return failure(STATUS_SYSTEM, "cannot start the reader: %s", status_error_text(errno));
    CLEANUP(descriptor_close) int own_end = ends[0], its_end = ends[1];
    child_options apart = {CHILD_DESCRIPTORS(its_end, its_end, CHILD_NULL), .group = CHILD_IN_OWN_SESSION,
                           .dies_with_parent = true};
    char *name = job == READ_REPOSITORY_RULES ? (char[]){READER_OF_RULES_NAME} : (char[]){READER_NAME};
    pid_t child = child_spawn_role((char *[]){name, NULL}, "", apart);
    if (child < 0)
        return failure(STATUS_SYSTEM, "cannot start the reader: %s",
                       errno == ENOENT ? "it needs /proc to be mounted" : status_error_text(errno));
    *self = (reader){child, descriptor_take(&own_end)};
    return STATUS_OK;
}

void reader_start_early(reader *self) {
    (void)!start(self, READ_GIT_SETTINGS);
}

void reader_stop(reader *self) {
    if (!self->process)
        return;
    kill(self->process, SIGKILL);
    child_wait(self->process);
    close(self->socket);
    self->process = 0;
}

status reader_reject(void) {
    return failure(STATUS_SYSTEM,
                   "the reader gave a malformed answer, which is a fault in stile; please report it");
}

static status explain_end(slice printed) {
    slice call = syscall_filter_reported_call(printed);
    return call.length
               ? failure(STATUS_SYSTEM, "the reader died: " SYSCALL_FILTER_CAUSE "%.*s", SLICE_ARGS(call))
               : failure(STATUS_SYSTEM, "the reader died; check the limits on memory and processes");
}

// Sends the request, and gathers until one whole answer has come.
static status exchange(int socket, slice request, buffer *out) {
    CLEANUP(buffer_free) buffer received = {.ceiling = READER_MESSAGE_MAX};
    for (milliseconds deadline = clock_steady() + SECONDS(PATIENCE_SECONDS);;) {
        milliseconds left = deadline - clock_steady();
        struct pollfd wait = {socket, request.length ? POLLIN | POLLOUT : POLLIN, 0};
        if (poll(&wait, 1, left > 0 ? (int)left : 0) == 0)
            return failure(STATUS_SYSTEM, "the reader took more than %d seconds", PATIENCE_SECONDS);
        ssize_t sent =
            request.length ? send(socket, request.data, request.length, MSG_NOSIGNAL | MSG_DONTWAIT) : 0;
        slice_take(&request, sent > 0 ? (size_t)sent : 0);
        char *room = buffer_reserve(&received, BLOCK);
        if (!room)
            return received.failed == STATUS_TOO_LARGE ? reader_reject() : buffer_status(&received);
        ssize_t got = recv(socket, room, BLOCK, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            return explain_end(buffer_view(&received));
        buffer_commit(&received, got > 0 ? (size_t)got : 0);
        status result = child_unpack_answer(buffer_view(&received), out);
        if (result != STATUS_WAITING)
            return result;
    }
}

static status ask(reader *self, reader_job job, const slice *fields, size_t count, buffer *out) {
    CLEANUP(buffer_free) buffer body = {.ceiling = READER_MESSAGE_MAX}, request = {0};
    pack_number(&body, 1, job);
    for (size_t i = 0; i < count; i++)
        pack_slice(&body, fields[i]);
    TRY(buffer_status(&body));
    pack_slice(&request, buffer_view(&body));
    TRY(buffer_status(&request));
    TRY(self->process ? STATUS_OK : start(self, job));
    status result = exchange(self->socket, buffer_view(&request), out);
    if (result == STATUS_SYSTEM || result == STATUS_NO_MEMORY)
        reader_stop(self);
    return result;
}

status reader_ask(reader *self, reader_job job, const slice *fields, size_t count, buffer *out) {
    if (self && self->process)
        return ask(self, job, fields, count, out);
    HELD_SIGNALS before = signals_hold(); // so that a reader of its own is gone before this process is
    CLEANUP(reader_stop) reader own = {0};
    return ask(self ? self : &own, job, fields, count, out);
}
