#include "run/inside/call_filter.h"

#include "base/os/file.h"
#include "base/os/sealed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// From Linux 5.19: once the monitor has a call, no signal but SIGKILL interrupts it.
enum { WAIT_KILLABLY = 1 << 5 };

DEFINE_OWNED(void, seccomp_release)

static status make_program(buffer *out) {
    static const int calls[] = {
        SCMP_SYS(creat),    SCMP_SYS(mkdir),  SCMP_SYS(mkdirat),  SCMP_SYS(rmdir),     SCMP_SYS(unlink),
        SCMP_SYS(unlinkat), SCMP_SYS(rename), SCMP_SYS(renameat), SCMP_SYS(renameat2), SCMP_SYS(link),
        SCMP_SYS(linkat),   SCMP_SYS(mknod),  SCMP_SYS(mknodat),  SCMP_SYS(symlink),   SCMP_SYS(symlinkat),
        SCMP_SYS(connect),  SCMP_SYS(openat2)};
    CLEANUP(descriptor_close) int file = -1;
    TRY(memory_file_make(&file));
    OWNED(seccomp_release) void *filter = seccomp_init(SCMP_ACT_ALLOW);
    int error = filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) : -ENOMEM;
    for (size_t i = 0; i < COUNT(calls) && !error; i++)
        error = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, calls[i], 0);
    if (!error)
        error = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(open), 1,
                                 SCMP_A1(SCMP_CMP_MASKED_EQ, O_CREAT, O_CREAT));
    if (!error)
        error = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(openat), 1,
                                 SCMP_A2(SCMP_CMP_MASKED_EQ, O_CREAT, O_CREAT));
    if (!error)
        error = seccomp_export_bpf(filter, file);
    return error ? failure(STATUS_SYSTEM, "cannot build a seccomp filter: %s", status_error_text(-error))
                 : sealed_file_read(file, out);
}

// libseccomp loads with that flag only from 2.6.
static status load(struct sock_fprog program, int *listener) {
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    *listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                             SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLY, &program);
    if (*listener < 0 && errno == EINVAL)
        *listener =
            (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
    if (*listener < 0 && errno == EBUSY)
        return failure(STATUS_SYSTEM,
                       "something around stile already takes seccomp's notifications, as some containers do");
    return *listener < 0 ? failure_errno("cannot take seccomp's notifications") : STATUS_OK;
}

status call_filter_enter(int *listener) {
    CLEANUP(buffer_free) buffer bytes = {0};
    TRY(make_program(&bytes));
    struct sock_fprog program = {(unsigned short)(buffer_length(&bytes) / sizeof(struct sock_filter)),
                                 (void *)buffer_edit(&bytes)};
    return load(program, listener);
}

status call_filter_try(void) {
    CLEANUP(descriptor_close) int listener = -1;
    return load((struct sock_fprog){1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)},
                &listener);
}
