#include "proxy/channel/channel.h"

#include "base/os/file.h"
#include "base/os/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { BACKLOG_MAX = 32 << 20, MESSAGES_PER_TURN = 64 };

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
    bool has_backlog = self->backlog && !self->ended;
    if (has_backlog != self->waits_for_room && self->wait_for_room(self, has_backlog) == STATUS_OK)
        self->waits_for_room = has_backlog;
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

// STATUS_NOT_FOUND when the other side has closed.
static status receive_one(channel *self) {
    char bytes[MESSAGE_MAX];
    message received = {.descriptor = -1};
    ssize_t length = unix_socket_receive(self->socket, bytes, sizeof bytes,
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
    status result = valid ? self->handler.on_message(self->handler.context, &received)
                          : failure(STATUS_INVALID, "a malformed message");
    descriptor_close(&received.descriptor);
    explicit_bzero(bytes, (size_t)length);
    return result ? STATUS_INVALID : STATUS_OK;
}

void channel_run(channel *self) {
    status outcome = STATUS_OK;
    for (int i = 0; i < MESSAGES_PER_TURN && outcome == STATUS_OK && !self->ended; i++)
        outcome = receive_one(self);
    if (self->ended)
        return;
    self->ended = outcome != STATUS_OK && outcome != STATUS_WAITING;
    send_queued(self);
    if (self->ended)
        self->handler.on_end(self->handler.context, outcome == STATUS_NOT_FOUND ? STATUS_OK : outcome);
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
    descriptor_close(&self->socket);
}
