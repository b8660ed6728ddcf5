// Each try is made by a child, on a file, a socket and a process of the test's own.
#include "proxy/worker/sandbox.h"

#include "base/file.h"
#include "base/lockdown.h"
#include "base/unix_socket.h"
#include "tests/unit/check.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SUCCEEDED, FAILED, KILLED };

static char folder[] = "/tmp/stile-sandbox-XXXXXX";
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static file_path file;
static pid_t bystander;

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

static status enter_nothing(void) {
    return STATUS_OK;
}

static status enter_landlock(void) {
    TRY(lockdown_drop_privileges());
    return lockdown_close_files();
}

// -1 if it could not enter.
static int outcome_of(status (*enter)(void), bool (*attempt)(void)) {
    pid_t child = fork();
    if (child == 0)
        _exit(enter() ? UINT8_MAX : attempt() ? SUCCEEDED : FAILED);
    int ended = 0;
    assert_int_equal(waitpid(child, &ended, 0), child);
    return WIFEXITED(ended) ? (int8_t)WEXITSTATUS(ended) : WTERMSIG(ended) == SIGSYS ? KILLED : -2;
}

TEST(the_worker_is_held_where_a_free_process_is_not) {
    static const struct {
        bool (*attempt)(void);
        int outcome;
    } rows[] = {
        {read_a_file, FAILED},      {empty_a_file, FAILED},        {run_a_program, KILLED},
        {start_a_process, KILLED},  {trace_a_process, KILLED},     {read_a_process, KILLED},
        {signal_a_process, KILLED}, {reach_a_unix_socket, KILLED}, {make_a_tcp_socket, SUCCEEDED},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        assert_int_equal(outcome_of(enter_nothing, rows[i].attempt), SUCCEEDED);
        assert_int_equal(outcome_of(sandbox_enter, rows[i].attempt), rows[i].outcome);
    }
    assert_int_equal(outcome_of(sandbox_enter, make_a_raw_socket), FAILED);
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
        cmocka_unit_test(landlock_holds_without_the_filter),
    };
    int failures = read(ready[0], &(char){0}, 1) < 0 || cmocka_run_group_tests(tests, NULL, NULL);
    kill(bystander, SIGKILL);
    return failures || unlink(file.text) || unlink(address.sun_path) || rmdir(folder);
}
