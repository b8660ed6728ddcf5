#include "run/inside/inside_main.h"

#include "base/os/child.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "base/os/terminal.h"
#include "run/inside/call_filter.h"
#include "run/inside/exec.h"
#include "run/inside/job_message.h"
#include "run/inside/pnpm_store.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

typedef struct {
    int socket, signals;
    const char *layout;
    descriptor_list terminals;
    pid_t command;
    pid_t foreground; // the group that gets the terminal back: the command may have made others
} inside;

// The pseudo-terminals are opened in the sandbox, so that they have names in its own /dev.
static status open_terminals(inside *self, descriptor_list *masters) {
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        if (self->layout[i] != (char)('0' + masters->count))
            continue;
        char name[64];
        int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), terminal = -1;
        if (master < 0 || unlockpt(master) < 0 || ptsname_r(master, name, sizeof name) != 0 ||
            (terminal = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
            return failure_errno("cannot make a terminal for the command");
        masters->items[masters->count++] = master;
        self->terminals.items[self->terminals.count++] = terminal;
    }
    if (self->terminals.count && ioctl(self->terminals.items[0], TIOCSCTTY, 0) < 0)
        return failure_errno("cannot give the command its terminal");
    return STATUS_OK;
}

static status prepare(inside *self, const char *mode) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    self->signals = signalfd(-1, &all, SFD_CLOEXEC);
    if (self->signals < 0 || (getsid(0) != getpid() && setsid() < 0))
        return failure_errno("cannot start a session for the command");
    CLEANUP(descriptor_list_close) descriptor_list attached = {0};
    TRY(open_terminals(self, &attached));
    int first_process =
        strcmp(mode, MODE_UNCONFINED) != 0 && getppid() == 1 ? (int)syscall(SYS_pidfd_open, 1, 0) : -1;
    if (first_process >= 0)
        attached.items[attached.count++] = first_process;
    if (strcmp(mode, MODE_MONITORED) == 0) {
        TRY(call_filter_enter(&attached.items[attached.count]));
        attached.count++;
    }
    if (!job_message_send(self->socket, MESSAGE_READY, 0, &attached))
        return failure_errno("cannot reach `stile run`");
    return STATUS_OK;
}

// A folder of PATH that cannot be searched makes execvp say "permission denied" of a name that is nowhere.
static bool is_missing(const char *name, int error) {
    if (error != EACCES || strchr(name, '/'))
        return error == ENOENT;
    for (slice folders = slice_of(getenv("PATH")); folders.length;) {
        slice folder = slice_cut(&folders, ':');
        file_path path;
        if (!file_path_format(&path, "%.*s/%s", SLICE_ARGS(folder), name) && access(path.text, F_OK) == 0)
            return false;
    }
    return true;
}

static bool place_streams(const inside *self, const descriptor_list *passed) {
    size_t next = 0;
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        char kind = self->layout[stream];
        const descriptor_list *from = kind == STREAM_PASSED ? passed : &self->terminals;
        size_t index = kind == STREAM_PASSED ? next++ : (size_t)(kind - '0');
        if (kind == STREAM_CLOSED)
            close(stream);
        else if (index >= from->count || dup2(from->items[index], stream) < 0)
            return false;
    }
    return true;
}

static _Noreturn void become_command(const inside *self, const descriptor_list *passed, bool foreground,
                                     char **command) {
    if (!place_streams(self, passed))
        _exit(EXIT_CANNOT_RUN);
    if (foreground && self->terminals.count)
        tcsetpgrp(self->terminals.items[0], getpid());
    exec_prepare();
    execvp(command[0], command);
    int error = errno;
    bool missing = is_missing(command[0], error);
    if (missing)
        terminal_notice("%s: command not found; check its name, and that the sandbox does not hide it",
                        command[0]);
    else
        terminal_notice("cannot run %s: %s", command[0], status_error_text(error));
    _exit(missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static status start(inside *self, char **command) {
    CLEANUP(descriptor_list_close) descriptor_list passed = {0};
    job_message message;
    if (!job_message_receive(self->socket, &message, &passed) || message.kind != MESSAGE_START)
        return failure(STATUS_REFUSED, "the command was called off");
    self->command = self->foreground =
        child_fork(&(child_options){.group = CHILD_IN_OWN_GROUP, .dies_with_parent = true});
    if (self->command < 0)
        return failure_errno("cannot start %s", command[0]);
    if (self->command == 0)
        become_command(self, &passed, message.value, command);
    return STATUS_OK;
}

// In the background, the kernel stops a command that reads its terminal or changes its modes.
static void set_foreground(inside *self, bool foreground) {
    int terminal = self->terminals.items[0];
    pid_t current = self->terminals.count ? tcgetpgrp(terminal) : -1;
    if (current <= 0 || foreground == (current != getpgrp()))
        return;
    if (!foreground) {
        self->foreground = current;
        tcsetpgrp(terminal, getpgrp());
    } else if (tcsetpgrp(terminal, self->foreground) < 0) {
        tcsetpgrp(terminal, self->command);
    }
}

// What a terminal or a shell would send goes to the whole group.
static void pass_signal(const inside *self, int number) {
    bool alone = number == SIGTERM || number == SIGUSR1 || number == SIGUSR2 || number == SIGALRM;
    if (alone || kill(-self->command, number) < 0)
        kill(self->command, number);
}

static bool obey(inside *self) {
    job_message message;
    if (!job_message_receive(self->socket, &message, NULL))
        return false;
    if (message.kind == MESSAGE_FOREGROUND)
        set_foreground(self, message.value);
    else if (message.kind == MESSAGE_SIGNAL)
        pass_signal(self, message.value);
    return true;
}

// False once the command has ended.
static bool report(const inside *self) {
    struct signalfd_siginfo caught = {0};
    int number = read(self->signals, &caught, sizeof caught) > 0 ? (int)caught.ssi_signo : 0;
    // The terminal sends these here when it hangs up, or while the command is in the background.
    if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTSTP)
        pass_signal(self, number);
    if (number == SIGHUP)
        pass_signal(self, SIGCONT);
    int state = 0;
    if (waitpid(self->command, &state, WNOHANG | WUNTRACED) <= 0)
        return true;
    if (WIFSTOPPED(state))
        job_message_send(self->socket, MESSAGE_STOPPED, WSTOPSIG(state), NULL);
    else
        job_message_send(self->socket, MESSAGE_ENDED, state, NULL);
    return WIFSTOPPED(state);
}

static void supervise(inside *self) {
    for (;;) {
        struct pollfd watched[] = {{self->socket, POLLIN, 0}, {self->signals, POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0 ||
            (watched[0].revents && !obey(self))) {
            pass_signal(self, SIGKILL);
            return;
        }
        if (watched[1].revents && !report(self))
            return;
    }
}

static status run_inside(char **words) {
    uint64_t socket = 0;
    if (!words[0] || !words[1] || !words[2] || !words[3] || strlen(words[1]) != STREAM_COUNT ||
        !slice_to_number(slice_of(words[0]), INT_MAX, &socket))
        return failure(STATUS_INVALID, JOB_INSIDE_FLAG " is for stile's own use; try `stile run -- COMMAND`");
    inside self = {.socket = (int)socket, .layout = words[1]};
    TRY(prepare(&self, words[2]));
    if (strcmp(words[2], MODE_UNCONFINED) != 0)
        pnpm_store_keep();
    TRY(start(&self, words + 3));
    supervise(&self);
    return STATUS_OK;
}

int inside_main(char **words) {
    if (run_inside(words) == STATUS_OK)
        return EXIT_SUCCESS;
    terminal_notice("%s", status_message());
    return EXIT_FAILURE;
}
