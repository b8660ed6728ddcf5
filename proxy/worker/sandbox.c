#include "proxy/worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static const char *const allowed[] = {
    // descriptors that it already has
    "read",
    "write",
    "readv",
    "writev",
    "close",
    "splice",
    "pipe2",
    // sockets
    "accept4",
    "connect",
    "shutdown",
    "sendto",
    "recvfrom",
    "sendmsg",
    "recvmsg",
    "getsockopt",
    "setsockopt",
    "getsockname",
    // the loop
    "epoll_ctl",
    "epoll_wait",
    "epoll_pwait",
    "clock_gettime",
    "gettimeofday",
    "time",
    "restart_syscall",
    // memory
    "brk",
    "mmap",
    "munmap",
    "mremap",
    "mprotect",
    "madvise",
    "mlock",
    "mlock2",
    "munlock",
    "futex",
    // the rest of libc and OpenSSL
    "getrandom",
    "getpid",
    "gettid",
    "sysinfo",
    "rt_sigprocmask",
    "rt_sigreturn",
    "sigaltstack",
    "sched_yield",
    "exit",
    "exit_group",
};

// Libraries look for optional files, and carry on without them. Any call in neither list ends the process.
static const char *const refused[] = {"open",  "openat", "stat",     "fstat",     "newfstatat",
                                      "statx", "access", "readlink", "readlinkat"};

static const struct {
    const char *name;
    unsigned argument;
    scmp_datum_t value;
} allowed_if[] = {
    {"socket", 0, AF_INET},     {"socket", 0, AF_INET6}, {"ioctl", 1, FIONBIO},
    {"ioctl", 1, SIOCOUTQ},     {"fcntl", 1, F_GETFL},   {"fcntl", 1, F_SETFL},
    {"fcntl", 1, F_SETPIPE_SZ}, {"fcntl", 1, F_GETFD},   {"fcntl", 1, F_SETFD},
};

DEFINE_OWNED(void, seccomp_release)

// LeakSanitizer must read files and trace the process. Only a sanitizer build can be told to let it.
static bool is_left_open(void) {
#ifdef STILE_SANITIZE
    return getenv("LSAN_STILE_WORKER") != NULL;
#else
    return false;
#endif
}

static int add_rules(scmp_filter_ctx filter) {
    int error = 0;
    for (size_t i = 0; i < COUNT(allowed) && !error; i++)
        error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(allowed[i]), 0);
    for (size_t i = 0; i < COUNT(refused) && !error; i++)
        error = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), seccomp_syscall_resolve_name(refused[i]), 0);
    for (size_t i = 0; i < COUNT(allowed_if) && !error; i++)
        error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(allowed_if[i].name), 1,
                                 SCMP_CMP(allowed_if[i].argument, SCMP_CMP_EQ, allowed_if[i].value, 0));
    return error;
}

status sandbox_enter(void) {
    if (is_left_open())
        return STATUS_OK;
    tzset(); // libc would look for the time zone later
    OWNED(seccomp_release) void *filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    int error = filter ? add_rules(filter) : -ENOMEM;
    if (!error)
        error = seccomp_load(filter); // which also sets no_new_privs
    if (error)
        return failure(STATUS_SYSTEM,
                       "cannot enter the seccomp sandbox: %s; stile needs a kernel with seccomp filters",
                       strerror(-error));
    return STATUS_OK;
}

void sandbox_exit(int code) {
    if (is_left_open())
        exit(code);
    _exit(code);
}
