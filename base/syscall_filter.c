#include "base/syscall_filter.h"

#include "base/buffer.h"
#include "base/lockdown.h"

#include <errno.h>
#include <seccomp.h>
#include <time.h>

#define ALWAYS                                                                                               \
    "brk mmap munmap mremap mprotect madvise futex clock_gettime gettimeofday time restart_syscall "         \
    "getrandom getpid gettid sysinfo rt_sigprocmask rt_sigreturn sigaltstack sched_yield exit exit_group"
// Libraries look for optional files, and carry on without them.
#define REFUSED "open openat stat fstat newfstatat statx access readlink readlinkat"

DEFINE_OWNED(void, seccomp_release)

static int add_rules(scmp_filter_ctx filter, uint32_t action, slice names) {
    int error = 0;
    for (slice word; !error && (word = slice_next_word(&names)).length;) {
        char name[32];
        text_format(name, sizeof name, "%.*s", SLICE_ARGS(word));
        error = seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(name), 0);
    }
    return error;
}

status syscall_filter_enter(slice names, const syscall_condition *conditions, size_t condition_count) {
    tzset(); // libc would look for the time zone later
    TRY(lockdown_drop_privileges());
    status closed = lockdown_close_files();
    TRY(closed == STATUS_NOT_FOUND ? STATUS_OK : closed);
    OWNED(seccomp_release) void *filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    int error = filter ? add_rules(filter, SCMP_ACT_ALLOW, SLICE(ALWAYS)) : -ENOMEM;
    error = error ? error : add_rules(filter, SCMP_ACT_ALLOW, names);
    error = error ? error : add_rules(filter, SCMP_ACT_ERRNO(EACCES), SLICE(REFUSED));
    for (size_t i = 0; i < condition_count && !error; i++)
        error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(conditions[i].name), 1,
                                 SCMP_CMP(conditions[i].argument, SCMP_CMP_EQ, conditions[i].value, 0));
    error = error ? error : seccomp_load(filter);
    if (error)
        return failure(STATUS_SYSTEM,
                       "cannot enter the seccomp sandbox: %s; stile needs a kernel with seccomp filters",
                       strerror(-error));
    return STATUS_OK;
}
