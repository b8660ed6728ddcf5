#include "base/os/prompt.h"

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

// Linux keeps this much of a line, its end included, and drops the rest without a word.
enum { TERMINAL_LINE_MAX = 4096 };

static status read_line(int terminal, int signals, buffer *out) {
    struct pollfd watched[] = {{.fd = terminal, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0)
        return failure_errno("cannot read the terminal");
    if (watched[1].revents)
        return failure(STATUS_REFUSED, "interrupted");
    char *line = buffer_reserve(out, TERMINAL_LINE_MAX);
    if (!line)
        return buffer_status(out);
    ssize_t length = read(terminal, line, TERMINAL_LINE_MAX);
    if (length <= 0 || line[length - 1] != '\n')
        return failure(STATUS_INVALID, "the input ended before Enter was pressed");
    buffer_commit(out, (size_t)length - 1);
    if (length == TERMINAL_LINE_MAX)
        return failure(STATUS_INVALID, "that is too long for a terminal's line; pass it from a file");
    int waiting = 0;
    if (ioctl(terminal, FIONREAD, &waiting) == 0 && waiting > 1)
        return failure(STATUS_INVALID, "more than one line was entered; enter a single line");
    return STATUS_OK;
}

static status ask_unechoed(int terminal, int signals, const char *question, buffer *out) {
    struct termios usual;
    if (tcgetattr(terminal, &usual) < 0)
        return failure_errno("cannot read the terminal's settings");
    struct termios quiet = usual;
    quiet.c_lflag = (quiet.c_lflag | ICANON | ISIG) & ~(tcflag_t)(ECHO | ECHONL);
    quiet.c_iflag |= ICRNL;
    if (tcsetattr(terminal, TCSAFLUSH, &quiet) < 0)
        return failure_errno("cannot turn off the terminal's echo");
    dprintf(terminal, "%s", question);
    status result = read_line(terminal, signals, out);
    // The flush keeps the rest of a paste from reaching the shell and its history.
    tcsetattr(terminal, TCSAFLUSH, &usual);
    dprintf(terminal, "\n");
    return result;
}

status prompt_hidden(const char *question, buffer *out) {
    CLEANUP(descriptor_close) int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
    if (terminal < 0)
        return failure(STATUS_NOT_FOUND, "there is no terminal to ask on");
    // These stay pending while echo is off. The descriptor only tells that one has come.
    const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP};
    sigset_t held, before, pending;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaddset(&held, numbers[i]);
    CLEANUP(descriptor_close) int signals = signalfd(-1, &held, SFD_CLOEXEC);
    if (signals < 0)
        return failure_errno("cannot watch for signals");
    for (;;) {
        sigprocmask(SIG_BLOCK, &held, &before);
        status result = ask_unechoed(terminal, signals, question, out);
        sigpending(&pending);
        sigprocmask(SIG_SETMASK, &before, NULL);
        bool was_suspended = sigismember(&pending, SIGTSTP) && !sigismember(&before, SIGTSTP);
        if (result != STATUS_REFUSED || !was_suspended)
            return result;
    }
}

bool prompt_line(const char *question, buffer *out) {
    CLEANUP(descriptor_close) int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
    if (terminal < 0 || tcgetpgrp(terminal) != getpgrp() || tcflush(terminal, TCIFLUSH) < 0)
        return false;
    dprintf(terminal, "%s", question);
    bool was_typed = read_line(terminal, -1, out) == STATUS_OK;
    if (!was_typed)
        dprintf(terminal, "\n"); // Ctrl-D ends no line
    return was_typed;
}

prompt_reply prompt_yes_or_no(const char *question, bool is_yes_if_empty) {
    CLEANUP(buffer_free) buffer line = {0};
    if (!prompt_line(question, &line))
        return PROMPT_UNANSWERED;
    slice answer = slice_trim(buffer_view(&line));
    return (answer.length ? slice_list_has(SLICE("y,yes"), answer) : is_yes_if_empty) ? PROMPT_YES
                                                                                      : PROMPT_NO;
}

bool prompt_agrees(const char *question) {
    return prompt_yes_or_no(question, false) == PROMPT_YES;
}
