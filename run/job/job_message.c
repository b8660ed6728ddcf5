#include "run/job/job_message.h"

#include "base/os/file.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(MESSAGE_DESCRIPTORS_MAX * sizeof(int))];
} attachment;

void descriptor_list_close(descriptor_list *self) {
    while (self->count)
        descriptor_close(&self->items[--self->count]);
}

bool job_message_send(int socket, message_kind kind, int value, const descriptor_list *attached) {
    job_message message = {(int32_t)kind, value};
    attachment control = {.room = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){&message, sizeof message}, .msg_iovlen = 1};
    if (attached && attached->count) {
        size_t size = attached->count * sizeof(int);
        control.header =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        bytes_copy(control.room + CMSG_LEN(0), sizeof attached->items, slice_bytes(attached->items, size));
        packet.msg_control = &control;
        packet.msg_controllen = CMSG_SPACE(size);
    }
    return sendmsg(socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof message;
}

bool job_message_receive(int socket, job_message *out, descriptor_list *attached) {
    attachment control = {.room = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){out, sizeof *out},
                            .msg_iovlen = 1,
                            .msg_control = attached ? &control : NULL,
                            .msg_controllen = attached ? sizeof control : 0};
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_CMSG_CLOEXEC));
    // A peer that left without reading everything is reported first, ahead of its last words.
    if (got < 0 && errno == ECONNRESET)
        got = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (got > 0 && attached && control.header.cmsg_type == SCM_RIGHTS) {
        size_t size = control.header.cmsg_len - CMSG_LEN(0);
        bytes_copy(attached->items, sizeof attached->items, slice_bytes(control.room + CMSG_LEN(0), size));
        attached->count = size / sizeof(int);
    }
    return got == sizeof *out && !(packet.msg_flags & MSG_TRUNC);
}
