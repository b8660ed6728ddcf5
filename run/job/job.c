// The loop outside the sandbox, and job control: this process stops, continues and takes signals in
// the command's stead.
#include "run/job/job.h"

#include "base/os/file.h"
#include "run/job/streams.h"
#include "run/job/wrapper.h"
#include "run/terminal/asker.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WATCH_LIFELINE, WATCH_INSIDE, WATCH_SIGNALS, WATCH_QUESTIONS, WATCH_RELAYS };
// How often, in milliseconds, to poll for changes that raise no event, while the command does not
// have the keyboard.
enum { LOOK_INTERVAL = 200 };

struct job {
    const job_options *options;
    streams streams;
    wrapper wrapper;
    relay relays[STREAM_COUNT]; // the first has the keyboard
    size_t relay_count;
    asker asker;
    int signals;
    sigset_t mask_before;
    bool wants_keyboard;             // in a pipeline, only once the command has tried to use it
    bool in_foreground;              // of its own terminal
    milliseconds seems_wanted_since; // or 0
    bool orphaned;
    int stop_request; // the signal that asked this process to stop, or 0
    bool ended;
    int wait_status;
};

status job_start(const job_options *options, job **out) {
    OWNED(job_free) job *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    *self = (job){.options = options, .wrapper = WRAPPER_NONE, .signals = -1};
    TRY(streams_survey(&self->streams));
    if (options->files)
        TRY(streams_protect_input(&self->streams));
    const descriptor_list *terminals = &self->streams.terminals;
    CLEANUP(descriptor_list_close) descriptor_list masters = {0};
    TRY(wrapper_start(&self->wrapper, options, self->streams.layout, terminals->count, &masters));
    for (size_t i = 0; i < terminals->count; i++)
        TRY(relay_open(&self->relays[self->relay_count++], terminals->items[i],
                       descriptor_take(&masters.items[i]), self->streams.shared));
    self->wants_keyboard = !self->streams.shared;
    *out = TAKE(self);
    return STATUS_OK;
}

pid_t job_get_sandbox(const job *self) {
    return self->wrapper.first;
}

static void tell(const job *self, message_kind kind, int value) {
    job_message_send(self->wrapper.socket, kind, value, NULL);
}

// Signals are blocked and never handled, so one that the caller ignores stays ignored in the command.
static status catch_signals(job *self) {
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                  SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaddset(&caught, numbers[i]);
    self->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (self->signals < 0)
        return failure_errno("cannot watch for signals");
    sigprocmask(SIG_BLOCK, &caught, &self->mask_before);
    return STATUS_OK;
}

static bool is_foreground(const job *self) {
    return self->relay_count && relay_is_foreground(self->relays);
}

// Holds the keyboard if the command should have it now, and tells whether it should.
static bool settle_keyboard(job *self) {
    bool foreground = is_foreground(self), granted = foreground && self->wants_keyboard;
    if (granted && !self->relays->holding)
        relay_hold(self->relays);
    else if (!granted && !(foreground && self->relays->diverted))
        relay_release(self->relays);
    return granted;
}

static void follow_foreground(job *self) {
    bool granted = settle_keyboard(self);
    if (granted != self->in_foreground)
        tell(self, MESSAGE_FOREGROUND, granted);
    self->in_foreground = granted;
}

// Guesses whether the command wants the keyboard. One that reads its terminal from the background is stopped,
// which shows it. One that waits in poll is not.
static void guess_at_keyboard(job *self) {
    if (self->wants_keyboard || self->streams.layout[STDIN_FILENO] != '0' || self->relays->holding)
        return;
    if (!is_foreground(self) || !relay_seems_wanted(self->relays))
        self->seems_wanted_since = 0;
    else if (!self->seems_wanted_since)
        self->seems_wanted_since = clock_steady();
    else
        self->wants_keyboard = clock_steady() - self->seems_wanted_since >= LOOK_INTERVAL / 2;
}

static void leave_terminals(job *self) {
    asker_leave(&self->asker);
    for (size_t i = 0; i < self->relay_count; i++) {
        relay_drain(&self->relays[i]);
        relay_release(&self->relays[i]);
    }
}

// Returns once continued. False if the kernel would not stop this process, as no shell is left
// to continue it.
static bool stop_self(pid_t process, int number) {
    sigset_t one, pending;
    sigemptyset(&one);
    sigaddset(&one, number);
    kill(process, number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
    return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

// Stops this process because the command has stopped. `number` comes from the sandbox and is not trusted: it
// only chooses among the signals that a terminal itself would send.
static void follow_stop(job *self, int number) {
    bool for_terminal = number == SIGTTIN || number == SIGTTOU;
    bool controlled = self->relay_count && tcgetpgrp(self->relays->real) >= 0;
    self->wants_keyboard |= for_terminal;
    if (self->stop_request) {
        leave_terminals(self);
        stop_self(getpid(), self->stop_request);
        self->stop_request = 0;
    } else if (for_terminal && !is_foreground(self)) {
        if (!controlled || self->orphaned)
            return;
        leave_terminals(self);
        self->orphaned = !stop_self(0, number);
        if (self->orphaned)
            tell(self, MESSAGE_SIGNAL, SIGHUP);
    } else if (!for_terminal && controlled) {
        leave_terminals(self);
        stop_self(0, SIGTSTP);
    } else if (number == SIGSTOP) {
        return; // whoever sent it will continue the command
    }
    follow_foreground(self);
    tell(self, MESSAGE_SIGNAL, SIGCONT);
}

static bool is_final_status(int state) {
    bool killed = WIFSIGNALED(state) && WTERMSIG(state) < NSIG && (state & ~0xff) == 0;
    int number = WTERMSIG(state);
    if (killed)
        return number != SIGSTOP && number != SIGTSTP && number != SIGTTIN && number != SIGTTOU;
    return (state & ~0xff00) == 0;
}

// Any unexpected message ends the job. The command is reported as killed, which it is about to be.
static void hear_inside(job *self) {
    job_message message;
    bool heard = job_message_receive(self->wrapper.socket, &message, NULL);
    if (heard && message.kind == MESSAGE_STOPPED) {
        follow_stop(self, message.value);
        return;
    }
    self->ended = true;
    bool believed = heard && message.kind == MESSAGE_ENDED && is_final_status(message.value);
    self->wait_status = believed ? message.value : W_EXITCODE(0, SIGKILL);
}

static void hear_signal(job *self, int number) {
    if (number == SIGWINCH || number == SIGCONT) {
        for (size_t i = 0; i < self->relay_count; i++)
            relay_copy_size(&self->relays[i]);
        if (self->relays->holding && is_foreground(self))
            relay_hold(self->relays);
        follow_foreground(self);
    }
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        self->stop_request = number;
    else if (number == SIGCONT)
        self->stop_request = 0;
    // In the foreground, the command hears of a new size from its own terminal.
    if (number != SIGWINCH || !self->in_foreground)
        tell(self, MESSAGE_SIGNAL, number == self->stop_request ? SIGTSTP : number);
}

static status take_turn(job *self, int lifeline) {
    struct pollfd watched[WATCH_RELAYS + STREAM_COUNT * RELAY_WATCHED] = {
        [WATCH_LIFELINE] = {lifeline, POLLIN, 0},
        [WATCH_INSIDE] = {self->wrapper.socket, POLLIN, 0},
        [WATCH_SIGNALS] = {self->signals, POLLIN, 0},
        [WATCH_QUESTIONS] = {question_queue_descriptor(&self->asker.queue), POLLIN, 0},
    };
    for (size_t i = 0; i < self->relay_count; i++)
        relay_watch(&self->relays[i], &watched[WATCH_RELAYS + i * RELAY_WATCHED]);
    int patience = asker_patience(&self->asker);
    if (patience < 0 && self->relay_count && !self->in_foreground)
        patience = LOOK_INTERVAL;
    if (poll(watched, WATCH_RELAYS + self->relay_count * RELAY_WATCHED, patience) < 0)
        return errno == EINTR ? STATUS_OK : failure_errno("cannot wait for the command");
    if (watched[WATCH_LIFELINE].revents)
        return failure(STATUS_SYSTEM, "the proxy has died, so the command was ended");
    for (size_t i = 0; i < self->relay_count; i++)
        relay_move(&self->relays[i], &watched[WATCH_RELAYS + i * RELAY_WATCHED]);
    struct signalfd_siginfo caught;
    while (watched[WATCH_SIGNALS].revents && read(self->signals, &caught, sizeof caught) == sizeof caught)
        hear_signal(self, (int)caught.ssi_signo);
    if (watched[WATCH_INSIDE].revents)
        hear_inside(self);
    if (!self->ended)
        asker_step(&self->asker, watched[WATCH_QUESTIONS].revents);
    guess_at_keyboard(self);
    // A shell sends no signal when it brings a running job to the foreground.
    follow_foreground(self);
    return STATUS_OK;
}

// A script that started stile goes on after Ctrl-C unless it gets the signal too.
static void share_interrupt(const job *self) {
    if (self->relays->interrupted && WIFSIGNALED(self->wait_status) &&
        WTERMSIG(self->wait_status) == SIGINT && tcgetpgrp(self->relays->real) == getpgrp())
        kill(0, SIGINT);
}

// Signals that came too late for the command are dropped.
static void release_signals(job *self) {
    struct signalfd_siginfo caught;
    while (read(self->signals, &caught, sizeof caught) > 0)
        continue;
    descriptor_close(&self->signals);
    sigprocmask(SIG_SETMASK, &self->mask_before, NULL);
}

static status run_command(job *self, int lifeline) {
    self->in_foreground = settle_keyboard(self);
    if (!job_message_send(self->wrapper.socket, MESSAGE_START, self->in_foreground, &self->streams.passed))
        return failure_errno("cannot start the command");
    while (!self->ended)
        TRY(take_turn(self, lifeline));
    return STATUS_OK;
}

status job_run(job *self, int lifeline, job_end_handler *on_end, void *context, int *wait_status) {
    if (self->relay_count)
        TRY(asker_open(&self->asker, self->options->home, self->options->session, self->relays,
                       self->streams.piped));
    TRY(catch_signals(self));
    status result = run_command(self, lifeline);
    wrapper_kill(&self->wrapper);
    asker_close(&self->asker);
    if (!result)
        on_end(context, self->wait_status);
    wrapper_stop(&self->wrapper);
    leave_terminals(self);
    share_interrupt(self);
    release_signals(self);
    *wait_status = self->wait_status;
    return result;
}

void job_free(job *self) {
    asker_close(&self->asker);
    wrapper_stop(&self->wrapper);
    for (size_t i = 0; i < self->relay_count; i++)
        relay_close(&self->relays[i]);
    streams_release(&self->streams);
    free(self);
}
