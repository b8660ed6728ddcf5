#include "cli/clients/stdio_relay.h"

#include "base/slice.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

// Each direction has a thread. One loop would need non-blocking standard streams, and that mode is shared
// with whoever else holds them.
typedef struct {
    int from, to;
    int error; // an errno
    bool carried_bytes;
    atomic_bool ended;
} direction;

// Whether to repeat a call that failed. A stream may have been handed over non-blocking.
static bool wait_to_retry(int descriptor, short event) {
    if (errno != EAGAIN)
        return errno == EINTR;
    return poll(&(struct pollfd){descriptor, event, 0}, 1, -1) >= 0 || errno == EINTR;
}

static bool write_all(int descriptor, slice bytes) {
    while (bytes.length) {
        ssize_t count = write(descriptor, bytes.data, bytes.length);
        if (count >= 0)
            slice_take(&bytes, (size_t)count);
        else if (!wait_to_retry(descriptor, POLLOUT))
            return false;
    }
    return true;
}

static void carry(direction *self) {
    char block[64 << 10];
    for (ssize_t count; (count = read(self->from, block, sizeof block)) != 0;) {
        self->carried_bytes |= count > 0;
        if (count > 0 ? !write_all(self->to, slice_bytes(block, (size_t)count))
                      : !wait_to_retry(self->from, POLLIN)) {
            self->error = errno;
            break;
        }
    }
    self->ended = true;
}

// Closing a socket would end nothing while it is open for reading too.
static void end_output(int descriptor) {
    if (shutdown(descriptor, SHUT_WR) != 0 && errno == ENOTSOCK)
        close(descriptor);
}

static void send_input(void *argument) {
    direction *up = argument;
    carry(up);
    end_output(up->to);
}

static status outcome(const direction *self, const char *name) {
    errno = self->error;
    return self->error ? failure_errno("the connection broke while %s", name) : STATUS_OK;
}

status stdio_relay(int connection) {
    static direction up; // its thread may outlive this call
    up.from = STDIN_FILENO;
    up.to = connection;
    direction down = {.from = connection, .to = STDOUT_FILENO};
    uv_thread_t sender;
    if (uv_thread_create(&sender, send_input, &up))
        return failure(STATUS_SYSTEM, "cannot start a thread; check the limit on processes");
    carry(&down);
    if (!down.carried_bytes && (down.error || !up.ended))
        return failure(STATUS_REFUSED, "the connection closed with no reply");
    TRY(outcome(&down, "receiving"));
    end_output(down.to);
    // A person would not know to end the input.
    if (isatty(STDIN_FILENO))
        return STATUS_OK;
    uv_thread_join(&sender);
    return outcome(&up, "sending");
}
