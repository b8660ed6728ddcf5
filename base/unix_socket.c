#include "base/unix_socket.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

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
