#include "base/os/unix_socket.h"

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

// The address is good while *folder is open.
static status prepare(const char *path, int *folder, struct sockaddr_un *address, int *made) {
    const char *slash = strrchr(path, '/');
    *folder = open(file_path_parent(path).text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    *made = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*folder < 0 || *made < 0)
        return failure_errno("cannot reach %s", path);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!text_format(address->sun_path, sizeof address->sun_path, "%s", path) &&
        !text_format(address->sun_path, sizeof address->sun_path, "/proc/self/fd/%d/%s", *folder,
                     slash ? slash + 1 : path))
        return failure(STATUS_INVALID, "the name of %s is too long for a socket", path);
    return STATUS_OK;
}

status unix_socket_listen(const char *path, int *descriptor) {
    CLEANUP(descriptor_close) int folder = -1, made = -1;
    struct sockaddr_un address;
    TRY(prepare(path, &folder, &address, &made));
    if (fchmod(made, 0600) < 0 || bind(made, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(made, SOMAXCONN) < 0)
        return failure_errno("cannot listen on %s", path);
    *descriptor = descriptor_take(&made);
    return STATUS_OK;
}

status unix_socket_connect(const char *path, int *descriptor) {
    CLEANUP(descriptor_close) int folder = -1, made = -1;
    struct sockaddr_un address;
    TRY(prepare(path, &folder, &address, &made));
    if (connect(made, (struct sockaddr *)&address, sizeof address) < 0 || fcntl(made, F_SETFL, 0) < 0)
        return failure_errno("cannot connect to %s", path);
    *descriptor = descriptor_take(&made);
    return STATUS_OK;
}

// The kernel makes the accepted socket in the namespace of the one that connected.
bool unix_socket_is_from_here(int accepted, int listener) {
    uint64_t theirs = 0, ours = 0;
    if (getsockopt(listener, SOL_SOCKET, SO_NETNS_COOKIE, &ours, &(socklen_t){sizeof ours}) < 0)
        return errno == ENOPROTOOPT;
    return getsockopt(accepted, SOL_SOCKET, SO_NETNS_COOKIE, &theirs, &(socklen_t){sizeof theirs}) == 0 &&
           theirs == ours;
}

typedef union {
    char bytes[CMSG_SPACE(sizeof(int))];
    struct cmsghdr header;
} descriptor_control;

ssize_t unix_socket_send(int socket, slice bytes, int descriptor) {
    descriptor_control control = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){(void *)bytes.data, bytes.length}, .msg_iovlen = 1};
    if (descriptor >= 0) {
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        bytes_copy(CMSG_DATA(&control.header), sizeof(int), slice_bytes(&descriptor, sizeof(int)));
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
}

ssize_t unix_socket_receive(int socket, void *into, size_t room, int *descriptor) {
    descriptor_control control = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){into, room}, .msg_iovlen = 1};
    if (descriptor) {
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
    }
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
    if (descriptor && control.header.cmsg_type == SCM_RIGHTS &&
        control.header.cmsg_len == CMSG_LEN(sizeof(int)))
        bytes_copy(descriptor, sizeof(int), slice_bytes(CMSG_DATA(&control.header), sizeof(int)));
    if (length < 0 || !(header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
        return length;
    errno = EMSGSIZE;
    return -1;
}
