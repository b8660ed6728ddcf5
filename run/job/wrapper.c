#include "run/job/wrapper.h"

#include "base/os/child.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "base/os/signals.h"
#include "base/os/terminal.h"
#include "base/words.h"
#include "run/inside/exec.h"
#include "run/inside/inside_main.h"
#include "run/job/sandbox_parent.h"
#include "run/monitor/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The store's descriptors did not come along.
static status run_parent(job_options options, slice inside) {
    CLEANUP(project_store_close) project_store store = PROJECT_STORE_NONE;
    if (options.store) {
        TRY(project_store_open(options.home, true, &store));
        options.store = &store;
    }
    return sandbox_parent_run(&options, inside);
}

static status become_wrapper(const job_options *options, const char *layout) {
    if (fcntl(PARENT_LINE, F_SETFD, FD_CLOEXEC) < 0 || fcntl(PARENT_NOTICES, F_SETFD, FD_CLOEXEC) < 0)
        return failure_errno("cannot start the command");
    file_path program;
    TRY(process_find_program(&program));
    CLEANUP(buffer_free) buffer inside = {0};
    words_put(&inside, program.text);
    words_put(&inside, JOB_INSIDE_FLAG);
    buffer_printf(&inside, "%d%c", INSIDE_SOCKET, '\0');
    words_put(&inside, layout);
    words_put(&inside, options->stops_calls ? MODE_MONITORED
                       : options->files     ? MODE_CONFINED
                                            : MODE_UNCONFINED);
    for (char *const *word = options->command; *word; word++)
        words_put(&inside, *word);
    TRY(buffer_status(&inside));
    if (options->files)
        return run_parent(*options, buffer_view(&inside));
    OWNED(words_free) char **words = words_list(buffer_view(&inside));
    if (!words)
        return failure_memory();
    execve(words[0], words, options->environment);
    return exec_explain_failure(words[0], options->environment);
}

// The child exits with a status, and a failure's message goes where bubblewrap's would, marked as stile's.
static _Noreturn void run_child(const job_options *options, const char *layout) {
    status result = become_wrapper(options, layout);
    if (result)
        dprintf(STDERR_FILENO, "stile: %s", status_message());
    _exit((int)result);
}

static status spawn(wrapper *self, const job_options *options, const char *layout) {
    int sockets[2] = {-1, -1}, lines[2] = {-1, -1}, pipe_ends[2] = {-1, -1};
    bool is_ready = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0 &&
                    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, lines) == 0 &&
                    pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) == 0;
    self->socket = sockets[0];
    self->line = lines[0];
    self->complaints = pipe_ends[0];
    CLEANUP(descriptor_close) int their_socket = sockets[1], their_line = lines[1], their_pipe = pipe_ends[1];
    child_options apart = {CHILD_DESCRIPTORS(CHILD_NULL, their_pipe,
                                             their_pipe, [INSIDE_SOCKET] = their_socket,
                                             [PARENT_LINE] = their_line, [PARENT_NOTICES] = options->notices),
                           .group = CHILD_IN_OWN_SESSION};
    pid_t child = is_ready ? child_fork(&apart) : -1;
    if (child < 0)
        return failure_errno("cannot start the command");
    if (child == 0)
        run_child(options, layout);
    self->pid = child;
    return STATUS_OK;
}

// False if it cannot tell that the sandbox is empty.
static bool kill_sandbox(wrapper *self) {
    // The sandbox's parent does this too, unless it has been killed.
    bool is_killed = self->first_process >= 0 &&
                     syscall(SYS_pidfd_send_signal, self->first_process, SIGKILL, NULL, 0) == 0;
    if (is_killed)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){self->first_process, POLLIN, 0}, 1, -1));
    descriptor_close(&self->first_process);
    // With no sandbox it is the inside that kills the command, when it sees the socket close.
    descriptor_close(&self->socket);
    descriptor_close(&self->line);
    return is_killed;
}

// Gives the outermost process's wait status.
static int stop(wrapper *self) {
    int ending = 0;
    kill_sandbox(self);
    if (self->pid) {
        kill(self->pid, SIGCONT);
        ending = child_wait(self->pid);
        self->pid = 0;
    }
    if (self->files && WIFSIGNALED(ending))
        file_plan_clear_up(self->files);
    if (self->store && WIFSIGNALED(ending) && monitor_clear_up(self->store))
        terminal_notice("%s", status_message());
    return ending;
}

static status explain_failure(wrapper *self) {
    int ending = stop(self);
    char text[STATUS_MESSAGE_MAX];
    ssize_t got = read(self->complaints, text, sizeof text);
    slice complaint = slice_without_line_end(slice_bytes(text, got > 0 ? (size_t)got : 0));
    if (slice_skip(&complaint, SLICE("stile: ")))
        return failure(self->files && WIFEXITED(ending) && WEXITSTATUS(ending) ? WEXITSTATUS(ending)
                                                                               : STATUS_SYSTEM,
                       "%.*s", SLICE_ARGS(complaint));
    if (self->files && !WIFSIGNALED(ending))
        return engine_explain(complaint);
    return failure(STATUS_SYSTEM, "the command was not started: %.*s",
                   SLICE_ARGS(complaint.length ? complaint : SLICE("its parent was killed")));
}

status wrapper_start(wrapper *self, const job_options *options, const char *layout, size_t terminal_count,
                     descriptor_list *masters) {
    self->files = options->files;
    self->store = options->store;
    TRY(spawn(self, options, layout));
    TRY(signals_wait_for_input(self->socket));
    job_message message;
    if (!job_message_receive(self->socket, &message, masters) || message.kind != MESSAGE_READY ||
        masters->count < terminal_count + options->stops_calls)
        return explain_failure(self);
    CLEANUP(descriptor_close) int listener = options->stops_calls ? masters->items[--masters->count] : -1;
    if (masters->count > terminal_count)
        self->first_process = masters->items[--masters->count];
    return !self->files || sandbox_parent_confirm(self->line, listener, &self->first) ? STATUS_OK
                                                                                      : explain_failure(self);
}

void wrapper_kill(wrapper *self) {
    if (!kill_sandbox(self))
        stop(self);
}

void wrapper_stop(wrapper *self) {
    stop(self);
    descriptor_close(&self->complaints);
}
