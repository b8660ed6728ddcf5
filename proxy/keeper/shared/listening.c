#include "proxy/keeper/shared/listening.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static status cannot_listen(const char *where) {
    if (errno == EADDRINUSE)
        return failure(STATUS_INVALID,
                       "cannot listen on %s: it is in use, perhaps by another stile; stop that, or choose "
                       "another with --listen",
                       where);
    return failure(STATUS_INVALID, "cannot listen on %s: %s; choose another with --listen", where,
                   status_error_text(errno));
}

static status open_tcp(const char *where, bool has_tokens, listening *out) {
    endpoint wanted;
    slice text = slice_of(where);
    out->is_tls = slice_skip(&text, SLICE("tls:"));
    bool is_named = slice_skip(&text, SLICE("localhost:"));
    text_format(out->name, sizeof out->name, "%s%s", is_named ? "127.0.0.1:" : "", text.data);
    TRY(endpoint_parse(slice_of(out->name), &wanted));
    if (!has_tokens && !address_is_loopback(&wanted.address))
        return failure(STATUS_INVALID,
                       "will not listen on %s: anyone who reached it could use your keys; listen on "
                       "loopback, such as " DEFAULT_LISTEN
                       ", or for `serve` first run `stile client add NAME`",
                       where);
    socket_address address;
    socklen_t length = endpoint_to_socket(&wanted, &address);
    int made = out->descriptor = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    // Accepted sockets inherit TCP_NODELAY.
    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        bind(made, &address.any, length) < 0 || listen(made, LISTEN_BACKLOG) < 0 ||
        getsockname(made, &address.any, &length) < 0 || !endpoint_from_socket(&address.any, &wanted))
        return cannot_listen(where);
    text_format(out->name, sizeof out->name, "%s%s", out->is_tls ? "tls:" : "",
                endpoint_format(&wanted).text);
    return STATUS_OK;
}

// Its inode, or 0 if there is no socket at `path`.
static ino_t find_socket(const char *path) {
    struct stat about;
    return lstat(path, &about) == 0 && S_ISSOCK(about.st_mode) ? about.st_ino : 0;
}

// A socket file that nothing listens on was left by a process that was killed.
static void remove_if_stale(const struct sockaddr_un *address) {
    if (!find_socket(address->sun_path))
        return;
    CLEANUP(descriptor_close) int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe >= 0 && connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
}

static status open_unix(const char *where, const char *path, listening *out) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (*path != '/' || !text_format(address.sun_path, sizeof address.sun_path, "%s", path))
        return failure(STATUS_INVALID, "cannot listen on %s: the path must be absolute, and under %zu bytes",
                       where, sizeof address.sun_path);
    remove_if_stale(&address);
    int made = out->descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (made < 0 || fchmod(made, 0600) < 0 || bind(made, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(made, LISTEN_BACKLOG) < 0)
        return cannot_listen(where);
    out->inode = find_socket(path);
    return STATUS_OK;
}

static const char *unix_path(const char *name) {
    slice path = slice_of(name);
    return slice_skip(&path, SLICE("unix:")) ? path.data : NULL;
}

status listening_open(const char *where, bool has_tokens, listening *out) {
    *out = (listening){.descriptor = -1};
    text_format(out->name, sizeof out->name, "%s", where);
    status result =
        unix_path(where) ? open_unix(where, unix_path(where), out) : open_tcp(where, has_tokens, out);
    if (result)
        descriptor_close(&out->descriptor);
    return result;
}

void listening_close(listening *self) {
    // An agent may have made the path lead to something else since.
    if (self->inode && find_socket(unix_path(self->name)) == self->inode)
        unlink(unix_path(self->name));
    descriptor_close(&self->descriptor);
}
