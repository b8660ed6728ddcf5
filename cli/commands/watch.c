#include "approver/question_prompt.h"
#include "approver/question_text.h"
#include "approver/screen.h"
#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/questions/watch_board.h"
#include "control/control_client.h"
#include "control/control_feed.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

// So that heavy traffic does not keep keys waiting.
enum { EVENTS_PER_TURN = 256 };
enum { SLOW_DRAW = 250 };

typedef struct {
    const home *home;
    control_feed *feed;
    watch_board board;
    question_prompt prompt;
    screen screen;
    buffer drawn; // the panel on the screen
    int signals;
    milliseconds pause; // what was left of the prompt's when it was last rendered
    bool behind, done;
} watcher;

static void stop_watching(watcher *self) {
    if (self->feed)
        control_feed_close(TAKE(self->feed));
    screen_release(&self->screen);
    question_prompt_free(&self->prompt);
    watch_board_free(&self->board);
    buffer_free(&self->drawn);
    descriptor_close(&self->signals);
}

// Signals are read from a descriptor, so that the terminal is restored before any takes effect.
static status hold_signals(watcher *self, bool all) {
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    static const int disturbing[] = {SIGTSTP, SIGCONT, SIGWINCH};
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT(ending); i++)
        sigaddset(&held, ending[i]);
    for (size_t i = 0; all && i < COUNT(disturbing); i++)
        sigaddset(&held, disturbing[i]);
    sigprocmask(SIG_SETMASK, &held, NULL);
    self->signals = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
    return self->signals < 0 ? failure_errno("cannot watch for signals") : STATUS_OK;
}

static status start_watching(watcher *self, board_style style) {
    // In the background this is where the process stops, and it must be able to be killed there.
    if (style == BOARD_PROMPTS)
        tcdrain(STDIN_FILENO);
    TRY(hold_signals(self, style == BOARD_PROMPTS));
    if (style == BOARD_PROMPTS)
        TRY(screen_take(&self->screen));
    TRY(watch_board_open(style, terminal_has_colour(STDOUT_FILENO), &self->board));
    self->behind = true;
    feed_options options = {
        .approver = style != BOARD_TEXT, .traffic = style != BOARD_JSON, .is_program = style == BOARD_JSON};
    return control_feed_open(self->home, options, &self->feed);
}

// Nobody can answer meanwhile, so it stops being an approver too.
static status suspend(watcher *self) {
    stop_watching(self);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)raise(SIGTSTP);
    return start_watching(self, BOARD_PROMPTS);
}

static status take_signal(watcher *self) {
    struct signalfd_siginfo arrived;
    if (read(self->signals, &arrived, sizeof arrived) != sizeof arrived)
        return STATUS_OK;
    buffer_clear(&self->drawn);
    if (arrived.ssi_signo == SIGTSTP)
        return suspend(self);
    if (arrived.ssi_signo == SIGCONT) // after SIGSTOP, the shell has put its own settings back
        return screen_take(&self->screen);
    self->done = arrived.ssi_signo != SIGWINCH;
    return STATUS_OK;
}

static status take_events(watcher *self) {
    self->behind = false;
    for (int i = 0; i < EVENTS_PER_TURN; i++) {
        OWNED(json_decref) json_t *event = NULL;
        status result = control_feed_next(self->feed, &event);
        if (result)
            return result == STATUS_WAITING ? STATUS_OK : result;
        TRY(watch_board_apply(&self->board, event));
        if (self->board.style == BOARD_JSON && slice_is(json_member_text(event, "type"), "ready"))
            terminal_notice("watching session %.*s", SLICE_ARGS(json_member_text(event, "session")));
    }
    self->behind = true;
    return STATUS_OK;
}

static void send_answer(watcher *self, json_t *answer) {
    OWNED(json_decref) json_t *reply = NULL;
    json_object_set_new(answer, "by", json_string("watch"));
    if (control_answer(self->home, self->prompt.question, answer, &reply))
        watch_board_say(&self->board, "Your answer was not taken: %s", status_message());
    else
        watch_board_say(&self->board, "You answered: %.*s (%.*s)",
                        SLICE_ARGS(json_member_text(reply, "rule")),
                        SLICE_ARGS(json_member_text(answer, "for")));
}

static void take_keys(watcher *self) {
    char typed[4096]; // all that a terminal holds
    ssize_t count = read(STDIN_FILENO, typed, sizeof typed);
    if (count > 0)
        control_feed_note_owner(self->feed);
    for (ssize_t i = 0; i < count; i++) {
        char other = 0;
        OWNED(json_decref)
        json_t *answer = question_prompt_press(&self->prompt, typed[i], clock_steady(), &other);
        if (answer)
            send_answer(self, answer);
        if (other == '\t')
            watch_board_skip(&self->board);
        self->done |= other == 'q' || other == (char)self->screen.usual.c_cc[VEOF];
    }
}

// Keys go to the question that was on show when they were typed, so they are read before it can change.
static status converse(watcher *self) {
    take_keys(self);
    milliseconds now = clock_steady();
    json_t *first = json_array_get(self->board.questions, 0);
    bool is_new = first && !question_is_same(first, self->prompt.question);
    question_prompt_show(&self->prompt, first, now);
    self->pause = question_prompt_pause_left(&self->prompt, now);
    CLEANUP(panel_free) panel below = screen_new_panel();
    watch_board_render_heading(&self->board, &below);
    if (self->prompt.question)
        question_prompt_render(&self->prompt, now, &below);
    // Drawing clears a selection, in many terminals.
    if (!buffer_length(&self->board.lines) &&
        slice_equal(buffer_view(&self->drawn), buffer_view(&below.text)))
        return STATUS_OK;
    buffer_clear(&self->drawn);
    buffer_put(&self->drawn, buffer_view(&below.text));
    TRY(screen_draw(buffer_view(&self->board.lines), &below));
    // A terminal that was slow to take the text was showing something else meanwhile.
    if (is_new && clock_steady() - now > SLOW_DRAW) {
        question_prompt_pause(&self->prompt, clock_steady());
        self->behind = true;
    }
    return STATUS_OK;
}

static status wait_for_news(watcher *self) {
    // Standard output tells when its reader has gone, after which nobody is there to approve.
    struct pollfd watched[] = {{.fd = STDOUT_FILENO},
                               {.fd = self->screen.taken ? STDIN_FILENO : -1, .events = POLLIN},
                               {.fd = self->signals, .events = POLLIN},
                               {.fd = control_feed_descriptor(self->feed), .events = POLLIN}};
    int patience = self->pause ? (int)self->pause : -1;
    if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), self->behind ? 0 : patience)) < 0)
        return failure_errno("cannot wait for news");
    self->done = watched[0].revents || (watched[1].revents & ~POLLIN);
    return self->done ? STATUS_OK : take_signal(self);
}

static status take_turn(watcher *self) {
    TRY(take_events(self));
    TRY(self->screen.taken ? converse(self)
                           : descriptor_write_all(STDOUT_FILENO, buffer_view(&self->board.lines)));
    buffer_clear(&self->board.lines);
    return self->done ? STATUS_OK : wait_for_news(self);
}

static status run(invocation *call) {
    board_style style = screen_is_available() ? BOARD_PROMPTS : BOARD_TEXT;
    if (invocation_has(call, "json"))
        style = BOARD_JSON;
    if (style == BOARD_TEXT)
        terminal_notice("with no terminal, questions are shown but do not wait; answer with `stile approve`, "
                        "or add --json to make them wait");
    CLEANUP(stop_watching) watcher self = {.home = &call->home, .signals = -1};
    TRY(start_watching(&self, style));
    while (!self.done)
        TRY(take_turn(&self));
    return STATUS_OK;
}

const command command_watch = {
    .name = "watch",
    .group = GROUP_QUESTIONS,
    .summary = "See traffic, and answer questions with one key",
    .flags =
        (const flag[]){{"json", NULL, "print one object for each question, and nothing else", false}, {0}},
    .details =
        "It follows all of your proxies. While it runs, a connection to a new host waits for you.\n"
        "y allows, r allows reading only, and n denies, for this session. For another span, first press\n"
        "o (once), t (a time), p (this project) or a (always). w takes in the whole domain.\n"
        "Tab shows the next question, and q quits.\n",
    .example = "stile watch\n",
    .run = run,
};
