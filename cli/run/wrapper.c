#include "cli/run/wrapper.h"

#include "base/file.h"
#include "base/process.h"
#include "base/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPLAINT_MAX = 800 };

void wrapper_prepare_exec(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (close_range(STREAM_COUNT, ~0U, CLOSE_RANGE_CLOEXEC) == 0)
        return;
    // Before Linux 5.11.
    for (int descriptor = STREAM_COUNT, limit = getdtablesize(); descriptor < limit; descriptor++)
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

// For free(). The words themselves are borrowed.
static char **join_words(char *const *const lists[], size_t list_count) {
    size_t count = 0;
    for (size_t i = 0; i < list_count; i++)
        for (char *const *word = lists[i]; *word; word++)
            count++;
    char **joined = calloc(count + 1, sizeof *joined), **next = joined;
    for (size_t i = 0; joined && i < list_count; i++)
        for (char *const *word = lists[i]; *word; word++)
            *next++ = *word;
    return joined;
}

static status become_wrapper(const job_options *options, const char *layout, int socket, int complaints) {
    // Either may have the number of a standard stream that was closed.
    socket = fcntl(socket, F_DUPFD, STREAM_COUNT);
    complaints = fcntl(complaints, F_DUPFD, STREAM_COUNT);
    if (dup2(complaints, STDOUT_FILENO) < 0 || dup2(complaints, STDERR_FILENO) < 0 || setsid() < 0)
        return failure_errno("cannot leave the terminal");
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
        return failure_errno("cannot open /dev/null");
    wrapper_prepare_exec();
    fcntl(socket, F_SETFD, 0);
    for (const int *each = options->inherited; each && *each >= 0; each++)
        fcntl(*each, F_SETFD, 0);

    file_path program;
    TRY(process_find_program(&program));
    char number[16];
    text_format(number, sizeof number, "%d", socket);
    const char *mode = options->wrapper[0] ? MODE_CONFINED : MODE_UNCONFINED;
    const char *inside[] = {program.text, JOB_INSIDE_FLAG, number, layout, mode, NULL};
    char *const *const lists[] = {options->wrapper, (char *const *)inside, options->command};
    char **words = join_words(lists, COUNT(lists));
    if (!words)
        return failure_memory();
    execve(words[0], words, options->environment);
    return failure_errno("cannot run %s", words[0]);
}

static status spawn(wrapper *self, const job_options *options, const char *layout) {
    int sockets[2], pipe_ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return failure_errno("cannot make a socket for the command");
    self->socket = sockets[0];
    CLEANUP(descriptor_close) int their_socket = sockets[1];
    if (pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return failure_errno("cannot make a pipe for the command");
    self->complaints = pipe_ends[0];
    CLEANUP(descriptor_close) int their_pipe = pipe_ends[1];
    pid_t child = fork();
    if (child < 0)
        return failure_errno("cannot start the command");
    if (child == 0) {
        if (become_wrapper(options, layout, their_socket, their_pipe))
            terminal_notice("%s", status_message());
        _exit(EXIT_FAILURE);
    }
    self->pid = child;
    return STATUS_OK;
}

static status explain_failure(const wrapper *self) {
    char text[COMPLAINT_MAX];
    ssize_t got = read(self->complaints, text, sizeof text);
    if (got <= 0)
        return failure(STATUS_SYSTEM, "the sandbox ended before the command started, and gave no reason");
    slice complaint = slice_without_line_end(slice_bytes(text, (size_t)got));
    slice_skip(&complaint, SLICE("stile: "));
    return failure(STATUS_SYSTEM, "%.*s", SLICE_ARGS(complaint));
}

status wrapper_start(wrapper *self, const job_options *options, const char *layout, size_t terminal_count,
                     descriptor_list *masters) {
    self->confined = options->wrapper[0] != NULL;
    TRY(spawn(self, options, layout));
    job_message message;
    if (!job_message_receive(self->socket, &message, masters) || message.kind != MESSAGE_READY ||
        masters->count < terminal_count)
        return explain_failure(self);
    if (masters->count > terminal_count)
        self->first_process = masters->items[--masters->count];
    return STATUS_OK;
}

void wrapper_stop(wrapper *self) {
    // The kernel empties the sandbox before it lets the first process end. That needs nobody's consent.
    if (self->first_process >= 0 &&
        syscall(SYS_pidfd_send_signal, self->first_process, SIGKILL, NULL, 0) == 0)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){self->first_process, POLLIN, 0}, 1, -1));
    if (self->pid) {
        // With no sandbox it is the inside that kills the command, when it sees the socket close.
        shutdown(self->socket, SHUT_RDWR);
        kill(self->pid, self->confined ? SIGKILL : SIGCONT);
        TEMP_FAILURE_RETRY(waitpid(self->pid, NULL, 0));
        self->pid = 0;
    }
    descriptor_close(&self->first_process);
    descriptor_close(&self->socket);
    descriptor_close(&self->complaints);
}
