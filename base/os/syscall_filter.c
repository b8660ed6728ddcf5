#include "base/os/syscall_filter.h"

#include "base/buffer.h"
#include "base/os/file.h"
#include "base/os/lockdown.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { CALL_NAME_MAX = 64 };

#define ALWAYS                                                                                               \
    "brk mmap munmap mremap mprotect madvise futex clock_gettime clock_getres gettimeofday time "            \
    "restart_syscall getrandom getpid gettid sysinfo rt_sigreturn sigaltstack sched_yield exit exit_group"
// Libraries look for optional files, and carry on without them.
#define REFUSED "open openat stat fstat newfstatat statx access readlink readlinkat"
// libc blocks every signal before it starts a program, and a blocked SIGSYS would leave the call unnamed.
#define IGNORED "rt_sigprocmask"
// Each runs a program, reaches into another process or the kernel, or changes what the process can see.
#define DANGEROUS                                                                                            \
    "execve execveat fork vfork ptrace process_vm_readv process_vm_writev pidfd_getfd pidfd_send_signal "    \
    "kill tkill rt_sigqueueinfo rt_tgsigqueueinfo unshare setns chroot pivot_root mount umount2 fsopen "     \
    "fspick fsmount move_mount open_tree open_by_handle_at io_uring_enter io_uring_register bpf "            \
    "perf_event_open userfaultfd add_key request_key keyctl init_module finit_module delete_module "         \
    "kexec_load kexec_file_load reboot swapon swapoff iopl ioperm"

DEFINE_OWNED(void, seccomp_release)

static int report_descriptor = -1;

// The kernel's own kill tells the parent nothing of the call. So the filter traps: the call is not made, and
// this runs. Code that has taken the process over could keep it from ending here, but only once, since the
// handler is spent and cannot be set again.
static void report_and_end(int number, siginfo_t *about, void *unused) {
    (void)unused;
    char *name = seccomp_syscall_resolve_num_arch(about->si_arch, about->si_syscall);
    char unnamed[16], line[sizeof SYSCALL_FILTER_CAUSE + CALL_NAME_MAX];
    text_format(unnamed, sizeof unnamed, "%d", about->si_syscall);
    text_format(line, sizeof line, SYSCALL_FILTER_CAUSE "%s%s\n", name ? name : unnamed,
                about->si_arch == seccomp_arch_native() ? "" : " of another architecture");
    if (about->si_code > 0) // from the kernel, and not from kill(2)
        (void)!descriptor_write_all(report_descriptor, slice_of(line));
    (void)raise(number);
    _exit(EXIT_FAILURE);
}

slice syscall_filter_reported_call(slice line) {
    return slice_skip(&line, SLICE(SYSCALL_FILTER_CAUSE))
               ? slice_head(slice_without_line_end(line), CALL_NAME_MAX)
               : SLICE("");
}

static status catch_trapped_calls(int report) {
    report_descriptor = report;
    struct sigaction once = {.sa_sigaction = report_and_end,
                             .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND | SA_NODEFER)};
    sigset_t none;
    if (sigemptyset(&none) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0 ||
        sigaction(SIGSYS, &once, NULL) < 0)
        return failure_errno("cannot handle signals");
    return STATUS_OK;
}

static status failure_no_filters(int error) {
    return failure(STATUS_SYSTEM,
                   "this system gives no seccomp filter (%s), and stile reads no traffic without one. Use a "
                   "kernel built with CONFIG_SECCOMP_FILTER, and no sandbox that blocks seccomp. An emulator "
                   "such as qemu-user or Rosetta has none: use stile for the real processor",
                   status_error_text(error));
}

status syscall_filter_check(void) {
    // A kernel that supports filters tries to read this NULL one, and fails with EFAULT.
    bool has_filters = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL, 0, 0) < 0 && errno == EFAULT;
    return has_filters ? STATUS_OK : failure_no_filters(errno);
}

static status add_rule(void *filter, uint32_t action, const char *name, const struct scmp_arg_cmp *only_if) {
    int error =
        seccomp_rule_add_array(filter, action, seccomp_syscall_resolve_name(name), !!only_if, only_if);
    return error ? failure(STATUS_SYSTEM, "libseccomp cannot filter %s: %s", name, status_error_text(-error))
                 : STATUS_OK;
}

static status add_rules(void *filter, uint32_t action, const char *names) {
    for (slice rest = slice_of(names), word; (word = slice_next_word(&rest)).length;) {
        char name[CALL_NAME_MAX];
        text_format(name, sizeof name, "%.*s", SLICE_ARGS(word));
        TRY(add_rule(filter, action, name, NULL));
    }
    return STATUS_OK;
}

static status load(void *filter) {
    int error = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_TRAP);
    error = error ? error : seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    error = error ? error : seccomp_load(filter);
    return error == -ENOMEM ? failure_memory() : error ? failure_no_filters(-error) : STATUS_OK;
}

status syscall_filter_refuse_rings(void) {
    OWNED(seccomp_release) void *filter = seccomp_init(SCMP_ACT_ALLOW);
    if (!filter)
        return failure_memory();
    TRY(add_rules(filter, SCMP_ACT_ERRNO(ENOSYS), "io_uring_setup"));
    return load(filter);
}

// tgkill is allowed on the process itself, for abort(). A clone that makes a thread merely fails, as a
// library may try one. A clone that makes a process is fatal.
static status add_common_rules(void *filter) {
    scmp_datum_t self = (scmp_datum_t)getpid();
    TRY(add_rules(filter, SCMP_ACT_ALLOW, ALWAYS));
    TRY(add_rules(filter, SCMP_ACT_ERRNO(EACCES), REFUSED));
    TRY(add_rules(filter, SCMP_ACT_ERRNO(0), IGNORED));
    TRY(add_rules(filter, SCMP_ACT_TRAP, DANGEROUS));
    TRY(add_rule(filter, SCMP_ACT_ALLOW, "tgkill", &SCMP_A0(SCMP_CMP_EQ, self, 0)));
    TRY(add_rule(filter, SCMP_ACT_TRAP, "tgkill", &SCMP_A0(SCMP_CMP_NE, self, 0)));
    return add_rule(filter, SCMP_ACT_TRAP, "clone", &SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0));
}

status syscall_filter_enter(const syscall_profile *profile) {
    tzset(); // libc would look for the time zone later
    TRY(lockdown_drop_privileges());
    status closed = lockdown_close_files();
    TRY(closed == STATUS_NOT_FOUND ? STATUS_OK : closed);
    OWNED(seccomp_release) void *filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    if (!filter)
        return failure_memory();
    TRY(add_common_rules(filter));
    TRY(add_rules(filter, SCMP_ACT_ALLOW, profile->allowed));
    for (size_t i = 0; i < profile->condition_count; i++) {
        const syscall_condition *each = &profile->conditions[i];
        TRY(add_rule(filter, SCMP_ACT_ALLOW, each->name,
                     &SCMP_CMP(each->argument, SCMP_CMP_EQ, each->value, 0)));
    }
    TRY(catch_trapped_calls(profile->report));
    return load(filter);
}
