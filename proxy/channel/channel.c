#include "proxy/channel/channel.h"

#include "base/os/file.h"
#include "base/os/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { BACKLOG_MAX = 32 << 20, MESSAGES_PER_TURN = 64, MESSAGES_AHEAD = 8, POSTPONED_MAX = 4 << 20 };

typedef struct {
    list_link link;
    buffer bytes;
    int descriptor;
} queued;

static void drop(channel *self, queued *item) {
    self->backlog -= buffer_length(&item->bytes);
    list_remove(&item->link);
    descriptor_close(&item->descriptor);
    buffer_free(&item->bytes);
    free(item);
}

// False if it must be tried again. A peer that is gone is noticed by reading.
static bool send_one(const channel *self, const queued *item) {
    return unix_socket_send(self->socket, buffer_view(&item->bytes), item->descriptor) >= 0 ||
           errno == EPIPE || errno == ECONNRESET;
}

static void send_queued(channel *self) {
    LIST_EACH (link, &self->queue) {
        if (!send_one(self, CONTAINER_OF(link, queued, link)))
            break;
        drop(self, CONTAINER_OF(link, queued, link));
    }
    // Room in the socket also brings the loop round for what was left to it.
    bool waits = (self->backlog || buffer_length(&self->postponed) || self->has_failed) && !self->ended;
    if (waits != self->waits_for_room && self->wait_for_room(self, waits) == STATUS_OK)
        self->waits_for_room = waits;
}

status channel_send(channel *self, message_type type, const buffer *fields, int descriptor) {
    if (fields)
        TRY(buffer_status(fields));
    if (self->backlog > BACKLOG_MAX)
        return failure(STATUS_TOO_LARGE, "the other process has stopped reading");
    queued *item = calloc(1, sizeof *item);
    if (!item)
        return failure_memory();
    item->bytes.ceiling = MESSAGE_MAX;
    item->descriptor = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    pack_number(&item->bytes, 1, type);
    if (fields)
        buffer_put(&item->bytes, buffer_view(fields));
    self->backlog += buffer_length(&item->bytes);
    list_append(&self->queue, &item->link);
    status result = descriptor >= 0 && item->descriptor < 0 ? failure_errno("cannot pass a descriptor")
                                                            : buffer_status(&item->bytes);
    if (result)
        drop(self, item);
    send_queued(self);
    return result;
}

status channel_send_socket(channel *to, socket_role role, int descriptor) {
    CLEANUP(buffer_free) buffer fields = {0};
    pack_number(&fields, 1, role);
    return channel_send(to, MESSAGE_SOCKET, &fields, descriptor);
}

static ssize_t take_postponed(channel *self, char *out, size_t room) {
    unpacker all = {.rest = buffer_view(&self->postponed)};
    slice first = unpack_slice(&all);
    bytes_copy(out, room, first);
    buffer_consume(&self->postponed, buffer_length(&self->postponed) - all.rest.length);
    buffer_trim(&self->postponed);
    return (ssize_t)first.length;
}

// STATUS_NOT_FOUND when the other side has closed. `can_go_ahead` is NULL when the loop calls.
static status receive_one(channel *self, bool (*can_go_ahead)(message_type)) {
    if (self->has_failed)
        return failure(STATUS_INVALID, "%s", self->cause);
    char bytes[MESSAGE_MAX];
    message received = {.descriptor = -1};
    ssize_t length = !can_go_ahead && buffer_length(&self->postponed)
                         ? take_postponed(self, bytes, sizeof bytes)
                         : unix_socket_receive(self->socket, bytes, sizeof bytes,
                                               self->handler.takes_descriptors ? &received.descriptor : NULL);
    if (length < 0 && errno == EMSGSIZE)
        return failure(STATUS_INVALID, "a message is too large, or has a descriptor that cannot be taken");
    if (length < 0 && errno == EAGAIN)
        return STATUS_WAITING;
    // The reset of a side that left messages unread comes ahead of those that it had sent.
    if (length < 0 && errno == ECONNRESET)
        return STATUS_OK;
    if (length <= 0)
        return STATUS_NOT_FOUND;

    received.type = (uint8_t)bytes[0];
    received.fields.rest = (slice){bytes + 1, (size_t)length - 1};
    bool valid = received.type < MESSAGE_TYPES;
    status result = valid ? STATUS_OK : failure(STATUS_INVALID, "a malformed message");
    if (valid && can_go_ahead && !can_go_ahead(received.type)) {
        pack_slice(&self->postponed, (slice){bytes, (size_t)length});
        result = buffer_status(&self->postponed);
    } else if (valid) {
        result = self->handler.on_message(self->handler.context, &received);
    }
    descriptor_close(&received.descriptor);
    explicit_bzero(bytes, (size_t)length);
    return result ? STATUS_INVALID : STATUS_OK;
}

void channel_run(channel *self) {
    status outcome = STATUS_OK;
    for (int i = 0; i < MESSAGES_PER_TURN && outcome == STATUS_OK && !self->ended; i++)
        outcome = receive_one(self, NULL);
    if (self->ended)
        return;
    self->ended = outcome != STATUS_OK && outcome != STATUS_WAITING;
    send_queued(self);
    if (self->ended)
        self->handler.on_end(self->handler.context, outcome == STATUS_NOT_FOUND ? STATUS_OK : outcome);
}

static bool can_serve_ahead(const channel *self) {
    return !self->ended && !self->is_at_end && !self->has_failed &&
           buffer_length(&self->postponed) < POSTPONED_MAX;
}

void channel_serve_ahead(channel *self, bool (*can_go_ahead)(message_type)) {
    status outcome = STATUS_OK;
    for (int i = 0; i < MESSAGES_AHEAD && outcome == STATUS_OK && can_serve_ahead(self); i++)
        outcome = receive_one(self, can_go_ahead);
    self->is_at_end |= outcome == STATUS_NOT_FOUND;
    if (outcome == STATUS_INVALID) {
        self->has_failed = true;
        text_format(self->cause, sizeof self->cause, "%s", status_message());
    }
    if (!self->ended)
        send_queued(self);
}

bool channel_watch_ahead(const channel *self, struct pollfd *out) {
    *out = (struct pollfd){.fd = self->socket, .events = (short)(POLLIN | (self->backlog ? POLLOUT : 0))};
    return can_serve_ahead(self);
}

size_t channel_backlog(const channel *self) {
    return self->backlog;
}

void channel_drain(channel *self) {
    if (fcntl(self->socket, F_SETFL, 0) == 0)
        send_queued(self);
}

void channel_end(channel *self) {
    self->ended = true;
    LIST_EACH (link, &self->queue)
        drop(self, CONTAINER_OF(link, queued, link));
    buffer_free(&self->postponed);
    descriptor_close(&self->socket);
}
