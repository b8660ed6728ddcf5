#include "run/terminal/asker.h"

#include "approver/question_text.h"
#include "base/os/terminal.h"
#include "control/control_client.h"

#include <sys/ioctl.h>

enum { USUAL_COLUMNS = 80, USUAL_ROWS = 24 };
// Milliseconds for a program to notice one window size before it gets the next.
enum { REDRAW_TIME = 250 };

status asker_open(asker *self, const home *where, const char *session, relay *terminal, bool piped) {
    *self = (asker){.home = where, .relay = terminal, .piped = piped};
    return question_queue_open(&self->queue, where, session);
}

// Makes the command redraw by reporting one extra row. Many programs redraw only if the size
// has really changed.
static void grow(asker *self) {
    struct winsize size;
    if (ioctl(self->relay->real, TIOCGWINSZ, &size) < 0)
        return;
    size.ws_row++;
    self->grown = ioctl(self->relay->master, TIOCSWINSZ, &size) == 0;
    self->outputs_before = self->relay->outputs;
    self->shrink_at = 0;
}

// Restores the true size only after the command has written something. A program that is blocked, perhaps on
// the request that was asked about, would miss a size that came and went.
static void shrink_when_noticed(asker *self, milliseconds now) {
    if (!self->grown || self->relay->outputs == self->outputs_before)
        return;
    if (!self->shrink_at)
        self->shrink_at = now + REDRAW_TIME;
    if (now < self->shrink_at)
        return;
    self->grown = false;
    relay_copy_size(self->relay);
}

static void print_notices(asker *self) {
    buffer_put(&self->relay->to_real, buffer_view(&self->notices));
    buffer_clear(&self->notices);
}

void asker_leave(asker *self) {
    if (self->state == ASKER_IDLE)
        return;
    display_modes_return(&self->relay->display, &self->relay->to_real);
    print_notices(self);
    if (self->relay->display.alternate)
        grow(self);
    relay_divert(self->relay, false);
    question_prompt_free(&self->prompt);
    self->state = ASKER_IDLE;
}

// The suggested command names the host and not an id, so the owner can see what it approves even if the agent
// forged the notice.
static void announce(asker *self, json_t *question, const char *why) {
    question_queue_mark(question, MARK_ANNOUNCED);
    buffer_put_text(&self->notices, "\a\r\nstile: ");
    question_text_destination(question, &self->notices);
    buffer_printf(&self->notices, " waits for you, but %s.\r\nstile: answer with `stile approve ", why);
    question_text_name(question, &self->notices);
    buffer_put_text(&self->notices, "` or `stile watch`\r\n");
}

static void set_all_aside(asker *self, const char *why) {
    for (json_t *each = NULL; (each = question_queue_first(&self->queue, MARK_SET_ASIDE));) {
        question_queue_mark(each, MARK_SET_ASIDE);
        if (why)
            announce(self, each, why);
    }
}

// NULL if a question can be asked now.
static const char *obstacle(const asker *self) {
    // Through `| tee`, the command could draw over the question and query the terminal after the fence.
    if (self->piped)
        return "output into a pipe cannot be held back";
    if (!relay_is_foreground(self->relay))
        return "this job is in the background";
    if (relay_is_taken_by_another(self->relay))
        return "another program is using this terminal";
    return slice_is(slice_of(getenv("TERM")), "dumb") ? "this terminal cannot show a question" : NULL;
}

static void begin(asker *self, milliseconds now) {
    const char *why = obstacle(self);
    if (why) {
        for (json_t *each = NULL; (each = question_queue_first(&self->queue, MARK_ANNOUNCED));)
            announce(self, each, why);
        print_notices(self);
        return;
    }
    relay_divert(self->relay, true);
    display_modes_borrow(&self->relay->display, &self->relay->to_real);
    buffer_put_byte(&self->relay->to_real, '\a');
    fence_raise(&self->fence, now, &self->relay->to_real);
    self->relay->owes_replies = true;
    self->state = ASKER_FENCING;
}

static void await_fence(asker *self, slice typed, milliseconds now) {
    if (fence_pass(&self->fence, &typed, now)) {
        self->relay->owes_replies = false;
        self->state = ASKER_SHOWING;
        buffer_clear(&self->drawn);
        // The owner may be in the middle of a word that was meant for the command.
        self->prompt = (question_prompt){0};
        question_prompt_pause(&self->prompt, now);
    } else if (!fence_patience(&self->fence, now)) {
        set_all_aside(self, "this terminal does not reply, so its keys cannot be trusted");
        asker_leave(self);
    }
}

static void send_answer(asker *self, json_t *answer) {
    OWNED(json_decref) json_t *reply = NULL;
    json_object_set_new(answer, "by", json_string("run"));
    question_queue_mark(self->prompt.question, MARK_SET_ASIDE);
    if (control_answer(self->home, self->prompt.question, answer, &reply) == STATUS_OK)
        return;
    buffer_put_text(&self->notices, "\r\nstile: your answer was not taken: ");
    terminal_escape(slice_of(status_message()), &self->notices);
    buffer_put_text(&self->notices, "\r\n");
}

static void take_key(asker *self, char byte, milliseconds now) {
    const cc_t *special = self->relay->modes.c_cc;
    char other = 0;
    OWNED(json_decref) json_t *answer = question_prompt_press(&self->prompt, byte, now, &other);
    if (answer)
        send_answer(self, answer);
    if (!other ||
        (other != (char)special[VINTR] && other != (char)special[VQUIT] && other != (char)special[VSUSP]))
        return;
    // These keys remain the command's. After Ctrl-Z and `fg`, the question comes again.
    if (other != (char)special[VSUSP])
        set_all_aside(self, NULL);
    asker_leave(self);
    relay_type(self->relay, slice_bytes(&other, 1));
}

static void draw(asker *self, milliseconds now) {
    struct winsize size = {0};
    ioctl(self->relay->real, TIOCGWINSZ, &size);
    CLEANUP(panel_free)
    panel text = {.columns = size.ws_col ? size.ws_col : USUAL_COLUMNS,
                  .colour = terminal_has_colour(self->relay->real)};
    panel_put_words(&text, "7", SLICE("stile has a question"));
    panel_end_row(&text);
    question_prompt_render(&self->prompt, now, &text);
    panel_keep_last(&text, size.ws_row > 1 ? size.ws_row - 1U : USUAL_ROWS);
    self->pausing = question_prompt_pause_left(&self->prompt, now) > 0;
    if (slice_equal(buffer_view(&self->drawn), buffer_view(&text.text)))
        return;
    buffer_clear(&self->drawn);
    buffer_put(&self->drawn, buffer_view(&text.text));
    buffer_put_text(&self->relay->to_real, "\x1b[H\x1b[J");
    buffer_put(&self->relay->to_real, buffer_view(&text.text));
}

// Keys go to the question that was on show when they were typed, so they are taken before it can change.
static void take_input(asker *self, milliseconds now) {
    slice typed = buffer_view(&self->relay->diverted_input);
    if (self->state == ASKER_FENCING) {
        await_fence(self, typed, now);
    } else {
        // While some of the question is still unwritten, the screen shows something else, so keys must
        // not count yet.
        if (buffer_length(&self->relay->to_real))
            question_prompt_pause(&self->prompt, now);
        for (size_t i = 0; i < typed.length && self->state == ASKER_SHOWING; i++)
            take_key(self, typed.data[i], now);
    }
    buffer_clear(&self->relay->diverted_input);
}

void asker_step(asker *self, bool has_news) {
    if (!self->queue.feed)
        return;
    milliseconds now = clock_steady();
    shrink_when_noticed(self, now);
    if (self->relay->real < 0 || (has_news && question_queue_update(&self->queue))) {
        asker_close(self);
        return;
    }
    if (self->keys_before != self->relay->keys)
        control_feed_note_owner(self->queue.feed);
    self->keys_before = self->relay->keys;
    json_t *first = question_queue_first(&self->queue, MARK_SET_ASIDE);
    if (self->state == ASKER_IDLE) {
        if (first && now >= self->shrink_at)
            begin(self, now);
        return;
    }
    take_input(self, now);
    first = question_queue_first(&self->queue, MARK_SET_ASIDE);
    if (!self->relay->holding || (self->state == ASKER_SHOWING && !first)) {
        asker_leave(self);
    } else if (self->state == ASKER_SHOWING) {
        question_prompt_show(&self->prompt, first, now);
        draw(self, now);
    }
}

int asker_patience(const asker *self) {
    milliseconds now = clock_steady();
    if (self->state == ASKER_FENCING)
        return (int)fence_patience(&self->fence, now);
    if (self->state == ASKER_SHOWING)
        return self->pausing ? (int)question_prompt_pause_left(&self->prompt, now) : -1;
    return !self->grown || !self->shrink_at ? -1 : self->shrink_at > now ? (int)(self->shrink_at - now) : 0;
}

void asker_close(asker *self) {
    asker_leave(self);
    self->grown = false;
    question_queue_close(&self->queue);
    buffer_free(&self->drawn);
    buffer_free(&self->notices);
}
