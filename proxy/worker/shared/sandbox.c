#include "proxy/worker/shared/sandbox.h"

#include "base/os/syscall_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

// Each system call is listed with its variants that grant nothing more, since a library may switch to one of
// them and have no fallback.
#define ALLOWED                                                                                              \
    "read readv pread64 write writev close splice pipe2 accept accept4 connect shutdown sendto sendmsg "     \
    "sendmmsg recvfrom recvmsg recvmmsg getsockopt setsockopt getsockname getpeername epoll_ctl epoll_wait " \
    "epoll_pwait poll ppoll mlock mlock2 munlock"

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
    static const syscall_profile profile = {ALLOWED, allowed_if, COUNT(allowed_if), STDERR_FILENO};
    return is_left_open() ? STATUS_OK : syscall_filter_enter(&profile);
}

void sandbox_exit(int code) {
    if (is_left_open())
        exit(code);
    _exit(code);
}
