#include "base/os/child.h"

#include "base/os/file.h"
#include "base/os/process.h"
#include "base/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DESCRIPTORS_MAX = 8, VARIABLES_MAX = 32, ANSWER_MAX = 16 << 20 };

// `report` moves to just past the others.
static bool arrange_descriptors(const child_options *options, int *report) {
    int count = (int)options->descriptor_count, copies[DESCRIPTORS_MAX];
    // Any of them may have the number that another is to get, so each is first moved out of the way.
    int moved = fcntl(*report, F_DUPFD_CLOEXEC, count + 1);
    if (count > DESCRIPTORS_MAX || moved < 0)
        return false;
    *report = moved;
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0)
        return false;
    for (int i = 0; i < count; i++) {
        int given = options->descriptors[i];
        copies[i] =
            given == CHILD_SAME ? i : fcntl(given == CHILD_NULL ? nothing : given, F_DUPFD, count + 1);
        if (copies[i] < 0)
            return false;
    }
    for (int i = 0; i < count; i++)
        if (copies[i] != i && dup2(copies[i], i) < 0)
            return false;
    if (dup3(moved, count, O_CLOEXEC) < 0)
        return false;
    *report = count;
    closefrom(count + 1);
    return true;
}

static bool set_up(const child_options *options, pid_t parent, sigset_t mask, int *report) {
    if (options->dies_with_parent && (!process_follow_parent(SIGKILL) || getppid() != parent))
        return false;
    if ((options->group == CHILD_IN_OWN_SESSION && setsid() < 0) ||
        (options->group == CHILD_IN_OWN_GROUP && setpgid(0, 0) < 0) ||
        (options->folder && chdir(options->folder) < 0) ||
        (options->descriptor_count && !arrange_descriptors(options, report)))
        return false;
    if (options->resets_signals) {
        sigemptyset(&mask);
        for (int number = 1; number < NSIG; number++)
            (void)signal(number, SIG_DFL);
    }
    return sigprocmask(SIG_SETMASK, options->mask ? options->mask : &mask, NULL) == 0;
}

static _Noreturn void report_failure(int report) {
    int error = errno;
    _exit(write(report, &error, sizeof error) < 0 ? STATUS_SYSTEM : EXIT_FAILURE);
}

// The child borrows this process's memory until it runs the program, which saves copying the page tables and
// the faults that follow. So it may change nothing there but errno and the stack from here on.
__attribute__((noinline)) static pid_t run_program(const char *program, char *const *words,
                                                   char *const *environment, const child_options *options,
                                                   const sigset_t *mask, const int *report) {
    pid_t parent = getpid();
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t child = vfork();
    if (child == 0) {
        int own = *report;
        if (set_up(options, parent, *mask, &own))
            execve(program, words, environment);
        report_failure(own);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    return child;
}

// The child reports a failure's errno through a pipe, and success by closing it. `program` may be NULL.
static pid_t start(const char *program, char *const *words, char *const *environment,
                   const child_options *options) {
    int ends[2], error = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    // Until the child is set up, a signal would run one of its parent's handlers.
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(),
          child = program ? run_program(program, words, environment, options, &before, &ends[1]) : fork();
    if (child == 0) {
        close(ends[0]);
        if (!set_up(options, parent, before, &ends[1]))
            report_failure(ends[1]);
        close(ends[1]);
        return 0;
    }
    error = child < 0 ? errno : 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    bool has_failed = child < 0 || TEMP_FAILURE_RETRY(read(ends[0], &error, sizeof error)) > 0;
    close(ends[0]);
    if (has_failed && child > 0)
        child_wait(child);
    errno = error;
    return has_failed ? -1 : child;
}

pid_t child_fork(const child_options *options) {
    return start(NULL, NULL, NULL, options);
}

pid_t child_spawn(const char *program, char *const *words, char *const *environment,
                  const child_options *options) {
    return start(program, words, environment, options);
}

static bool starts_with_any(const char *variable, const char *prefixes) {
    for (slice rest = slice_of(prefixes), prefix; (prefix = slice_next_word(&rest)).length;)
        if (slice_starts_with(slice_of(variable), prefix))
            return true;
    return false;
}

pid_t child_spawn_role(char *const *words, const char *prefixes, child_options options) {
    char *environment[VARIABLES_MAX] = {0};
    size_t count = 0;
    for (char **each = environ; *each && count + 1 < VARIABLES_MAX; each++)
        if (starts_with_any(*each, "OPENSSL_ LD_ ASAN_ LSAN_ UBSAN_") || starts_with_any(*each, prefixes))
            environment[count++] = *each;
    options.folder = "/";
    options.resets_signals = true;
    return start(PROCESS_OWN_PROGRAM, words, environment, &options);
}

int child_wait(pid_t child) {
    int ending = 0;
    (void)TEMP_FAILURE_RETRY(waitpid(child, &ending, 0));
    return ending;
}

void child_pack_answer(status result, const buffer *bytes, buffer *out) {
    result = result ? result : buffer_status(bytes);
    pack_number(out, 1, result);
    pack_slice(out, result ? slice_of(status_message()) : buffer_view(bytes));
}

status child_unpack_answer(slice packed, buffer *out) {
    unpacker fields = {.rest = packed};
    uint64_t result = unpack_number(&fields, 1);
    slice bytes = unpack_slice(&fields);
    if (!unpack_is_done(&fields) || result > STATUS_SYSTEM)
        return STATUS_WAITING;
    if (result)
        return failure(result, "%.*s", SLICE_ARGS(bytes));
    buffer_put(out, bytes);
    return buffer_status(out);
}

// Gives the code to exit with.
static int write_answer(int descriptor, status result, const buffer *bytes) {
    buffer packed = {0};
    child_pack_answer(result, bytes, &packed);
    return descriptor_write_all(descriptor, buffer_view(&packed)) ? EXIT_FAILURE : EXIT_SUCCESS;
}

void child_answer(int descriptor, status result, const buffer *bytes) {
    _exit(write_answer(descriptor, result, bytes));
}

int child_reap(pid_t *child) {
    int ending = *child > 0 ? child_wait(*child) : 0;
    *child = 0;
    return ending;
}

status child_ask(child_work *work, const void *context, buffer *out) {
    CLEANUP(child_reap) pid_t child = 0;
    return child_ask_and_leave(work, NULL, context, out, &child);
}

status child_ask_and_leave(child_work *work, void (*clear_up)(const void *context), const void *context,
                           buffer *out, pid_t *child) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return failure_errno("cannot start a process");
    CLEANUP(descriptor_close) int reading = ends[0], writing = ends[1];
    *child = child_fork(&(child_options){.resets_signals = true, .dies_with_parent = true});
    if (*child < 0)
        return failure_errno("cannot start a process");
    if (*child == 0) {
        buffer bytes = {0};
        int code = write_answer(writing, work(context, &bytes), &bytes);
        close(writing);
        if (clear_up)
            clear_up(context);
        _exit(code);
    }
    descriptor_close(&writing);
    CLEANUP(buffer_free) buffer packed = {.ceiling = ANSWER_MAX};
    status received = descriptor_read_all(reading, &packed);
    return received ? received : child_unpack_answer(buffer_view(&packed), out);
}
