#include "run/inside/job_message.h"

#include <errno.h>
#include <sys/socket.h>

_Static_assert((int)STREAM_COUNT + 2 <= (int)DESCRIPTOR_LIST_MAX,
               "MESSAGE_READY has one for each stream, and two more");

bool job_message_send(int socket, message_kind kind, int value, const descriptor_list *attached) {
    job_message message = {(int32_t)kind, value};
    return unix_socket_send_list(socket, slice_bytes(&message, sizeof message), attached, MSG_DONTWAIT) ==
           sizeof message;
}

bool job_message_receive(int socket, job_message *out, descriptor_list *attached) {
    CLEANUP(descriptor_list_close) descriptor_list dropped = {0};
    attached = attached ? attached : &dropped;
    ssize_t got = unix_socket_receive_list(socket, out, sizeof *out, attached, 0);
    // If the peer closed with input unread, ECONNRESET comes before its last message, so read again.
    if (got < 0 && errno == ECONNRESET)
        got = unix_socket_receive_list(socket, out, sizeof *out, attached, MSG_DONTWAIT);
    return got == sizeof *out;
}
