#include "base/os/pump.h"

#include "base/slice.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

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

void pump_run(pump *self) {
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
void pump_end_output(const pump *self) {
    if (shutdown(self->to, SHUT_WR) != 0 && errno == ENOTSOCK)
        close(self->to);
}
