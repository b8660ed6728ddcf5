#include "proxy/worker/sandbox.h"

#include "base/syscall_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define ALLOWED                                                                                              \
    "read pread64 write readv writev close splice pipe2 accept4 connect shutdown sendto recvfrom sendmsg "   \
    "recvmsg "                                                                                               \
    "getsockopt setsockopt getsockname epoll_ctl epoll_wait epoll_pwait mlock mlock2 munlock"

static const syscall_condition allowed_if[] = {
    {"socket", 0, AF_INET},     {"socket", 0, AF_INET6}, {"ioctl", 1, FIONBIO},
    {"ioctl", 1, SIOCOUTQ},     {"fcntl", 1, F_GETFL},   {"fcntl", 1, F_SETFL},
    {"fcntl", 1, F_SETPIPE_SZ}, {"fcntl", 1, F_GETFD},   {"fcntl", 1, F_SETFD},
};

// LeakSanitizer must read files and trace the process. Only a sanitizer build can be told to let it.
static bool is_left_open(void) {
#ifdef STILE_SANITIZE
    return getenv("LSAN_STILE_WORKER") != NULL;
#else
    return false;
#endif
}

status sandbox_enter(void) {
    return is_left_open() ? STATUS_OK : syscall_filter_enter(SLICE(ALLOWED), allowed_if, COUNT(allowed_if));
}

void sandbox_exit(int code) {
    if (is_left_open())
        exit(code);
    _exit(code);
}
