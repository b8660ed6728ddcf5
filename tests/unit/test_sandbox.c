// Each try is made by a child, on a file, a socket and a process of the test's own.
#include "proxy/worker/shared/sandbox.h"

#include "base/os/file.h"
#include "base/os/lockdown.h"
#include "base/os/process.h"
#include "base/os/syscall_filter.h"
#include "base/os/unix_socket.h"
#include "tests/unit/check.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SUCCEEDED, FAILED, KILLED, ABORTED };

static char folder[] = "/tmp/stile-sandbox-XXXXXX";
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static file_path file;
static pid_t bystander;
static long call_number;
static char last_words[256]; // what the latest child printed

static bool read_a_file(void) {
    return open(file.text, O_RDONLY) >= 0;
}

static bool empty_a_file(void) {
    return open(file.text, O_WRONLY | O_CREAT | O_TRUNC, 0600) >= 0;
}

static bool run_a_program(void) {
    return execl("/bin/true", "true", NULL) == 0;
}

static bool start_a_process(void) {
    return fork() >= 0;
}

static bool trace_a_process(void) {
    return ptrace(PTRACE_SEIZE, bystander, NULL, NULL) == 0;
}

static bool read_a_process(void) {
    struct iovec there = {folder, 1}, here = {&(char){0}, 1};
    return process_vm_readv(bystander, &here, 1, &there, 1, 0) == 1;
}

static bool signal_a_process(void) {
    return kill(bystander, 0) == 0;
}

static bool reach_a_unix_socket(void) {
    return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) == 0;
}

static bool make_a_tcp_socket(void) {
    return socket(AF_INET, SOCK_STREAM, 0) >= 0;
}

static bool make_a_raw_socket(void) {
    return socket(AF_INET, SOCK_RAW, IPPROTO_ICMP) >= 0;
}

static bool spawn_a_program(void) {
    return posix_spawn(&(pid_t){0}, "/bin/true", NULL, NULL, (char *[]){(char[]){"true"}, NULL}, environ) ==
           0;
}

static bool signal_a_thread(void) {
    return tgkill(bystander, bystander, 0) == 0;
}

static void *do_nothing(void *given) {
    return given;
}

static bool start_a_thread(void) {
    pthread_t thread;
    return pthread_create(&thread, NULL, do_nothing, NULL) == 0;
}

static bool make_a_ring(void) {
    return syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0}) >= 0 || errno != ENOSYS;
}

static bool give_up(void) {
    abort();
}

// No call does harm with these arguments, should it be let through.
static bool find_the_call(void) {
    return syscall(call_number, -1L, -1L, -1L, -1L, -1L, -1L) >= 0 || errno != ENOSYS;
}

static status enter_nothing(void) {
    return STATUS_OK;
}

static status enter_landlock(void) {
    TRY(lockdown_drop_privileges());
    return lockdown_close_files();
}

// -1 if it could not enter.
static int outcome_of(status (*enter)(void), bool (*attempt)(void)) {
    CLEANUP(descriptor_close) int printed = memfd_create("printed", 0);
    pid_t child = fork();
    if (child == 0) {
        process_make_undumpable();
        dup2(printed, STDERR_FILENO);
        _exit(enter() ? UINT8_MAX : attempt() ? SUCCEEDED : FAILED);
    }
    int ended = 0;
    assert_int_equal(waitpid(child, &ended, 0), child);
    ssize_t length = pread(printed, last_words, sizeof last_words - 1, 0);
    assert_true(length >= 0);
    last_words[length] = '\0';
    if (WIFEXITED(ended))
        return (int8_t)WEXITSTATUS(ended);
    return WTERMSIG(ended) == SIGSYS ? KILLED : WTERMSIG(ended) == SIGABRT ? ABORTED : -2;
}

static void assert_killed_for(bool (*attempt)(void), const char *call) {
    assert_int_equal(outcome_of(sandbox_enter, attempt), KILLED);
    assert_slice(syscall_filter_reported_call(slice_of(last_words)), call);
}

TEST(the_worker_is_held_where_a_free_process_is_not) {
    static const struct {
        bool (*attempt)(void);
        int outcome;
    } rows[] = {
        {read_a_file, FAILED},      {empty_a_file, FAILED},        {run_a_program, KILLED},
        {start_a_process, KILLED},  {trace_a_process, KILLED},     {read_a_process, KILLED},
        {signal_a_process, KILLED}, {reach_a_unix_socket, FAILED}, {make_a_tcp_socket, SUCCEEDED},
        {spawn_a_program, KILLED},  {signal_a_thread, KILLED},     {start_a_thread, FAILED},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        assert_int_equal(outcome_of(enter_nothing, rows[i].attempt), SUCCEEDED);
        assert_int_equal(outcome_of(sandbox_enter, rows[i].attempt), rows[i].outcome);
    }
    assert_int_equal(outcome_of(sandbox_enter, make_a_raw_socket), FAILED);
}

// As a library may call them after an update.
TEST(an_unlisted_call_seems_not_to_exist) {
    static const long calls[] = {
        SYS_uname,     SYS_getrusage, SYS_sched_getaffinity, SYS_eventfd2, SYS_prctl,
        SYS_prlimit64, SYS_clone3,    SYS_inotify_init1,     SYS_socket,   SYS_ioctl};
    for (size_t i = 0; i < COUNT(calls); i++) {
        call_number = calls[i];
        assert_int_equal(outcome_of(enter_nothing, find_the_call), SUCCEEDED);
        assert_int_equal(outcome_of(sandbox_enter, find_the_call), FAILED);
    }
    call_number = 1000; // which no kernel or libseccomp has yet
    assert_int_equal(outcome_of(sandbox_enter, find_the_call), FAILED);
}

TEST(a_dangerous_call_ends_the_process_and_is_named) {
    static const char *const calls[] = {"execveat",    "process_vm_writev",
                                        "pidfd_getfd", "pidfd_send_signal",
                                        "unshare",     "setns",
                                        "chroot",      "mount",
                                        "bpf",         "perf_event_open",
                                        "keyctl",      "io_uring_enter",
                                        "userfaultfd", "io_uring_register"};
    for (size_t i = 0; i < COUNT(calls); i++) {
        call_number = seccomp_syscall_resolve_name(calls[i]);
        assert_killed_for(find_the_call, calls[i]);
    }
    assert_killed_for(run_a_program, "execve");
    assert_killed_for(start_a_process, "clone");
    assert_killed_for(spawn_a_program, "clone");
    assert_killed_for(trace_a_process, "ptrace");
    assert_killed_for(signal_a_thread, "tgkill");
}

#ifdef __x86_64__
static bool call_as_i386(void) {
    long result = 20; // getpid
    __asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
    return result > 0;
}

// An arm64 process has no way to make another architecture's calls.
TEST(a_foreign_architecture_ends_the_process) {
    call_number = __X32_SYSCALL_BIT | SYS_getpid;
    assert_killed_for(find_the_call, "1073741863");
    if (outcome_of(enter_nothing, call_as_i386) == SUCCEEDED) // or else the kernel has no such entrance
        assert_killed_for(call_as_i386, "getpid of another architecture");
}
#endif

TEST(an_abort_is_not_blamed_on_the_filter) {
    assert_int_equal(outcome_of(sandbox_enter, give_up), ABORTED);
    assert_string_equal(last_words, "");
}

TEST(no_ring_can_be_made) {
    assert_int_equal(outcome_of(syscall_filter_refuse_rings, make_a_ring), FAILED);
    assert_int_equal(outcome_of(syscall_filter_refuse_rings, read_a_file), SUCCEEDED);
    assert_int_equal(outcome_of(sandbox_enter, make_a_ring), FAILED);
}

TEST(landlock_holds_without_the_filter) {
    if (outcome_of(enter_landlock, make_a_tcp_socket) < 0)
        skip(); // the kernel has none
    bool (*attempts[])(void) = {read_a_file, empty_a_file, run_a_program, trace_a_process, read_a_process};
    for (size_t i = 0; i < COUNT(attempts); i++)
        assert_int_equal(outcome_of(enter_landlock, attempts[i]), FAILED);
}

int main(void) {
    CLEANUP(descriptor_close) int listener = -1;
    int ready[2];
    if (!mkdtemp(folder) || file_path_format(&file, "%s/file", folder) ||
        file_replace(file.text, SLICE("x"), 0600) ||
        !text_format(address.sun_path, sizeof address.sun_path, "%s/socket", folder) ||
        unix_socket_listen(address.sun_path, &listener) || pipe(ready) < 0 || (bystander = fork()) < 0)
        return 1;
    if (bystander == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        close(ready[1]);
        _exit(pause());
    }
    close(ready[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worker_is_held_where_a_free_process_is_not),
        cmocka_unit_test(an_unlisted_call_seems_not_to_exist),
        cmocka_unit_test(a_dangerous_call_ends_the_process_and_is_named),
#ifdef __x86_64__
        cmocka_unit_test(a_foreign_architecture_ends_the_process),
#endif
        cmocka_unit_test(an_abort_is_not_blamed_on_the_filter),
        cmocka_unit_test(no_ring_can_be_made),
        cmocka_unit_test(landlock_holds_without_the_filter),
    };
    int failures = read(ready[0], &(char){0}, 1) < 0 || cmocka_run_group_tests(tests, NULL, NULL);
    kill(bystander, SIGKILL);
    return failures || unlink(file.text) || unlink(address.sun_path) || rmdir(folder);
}
