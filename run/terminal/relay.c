#include "run/terminal/relay.h"

#include "base/os/file.h"
#include "run/terminal/fence.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

// DRAIN_READS is enough to empty a pseudo-terminal, and bounds the drain if something keeps writing.
enum { READ_SIZE = 4096, DRAIN_READS = 256 };

// Opened afresh where that is permitted: O_NONBLOCK on the stream itself would reach the owner's shell.
static int reopen(int stream) {
    char path[32];
    text_format(path, sizeof path, "/proc/self/fd/%d", stream);
    int opened =
        open(tcgetsid(stream) == getsid(0) ? "/dev/tty" : path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    return opened >= 0 ? opened : fcntl(stream, F_DUPFD_CLOEXEC, 0);
}

status relay_open(relay *self, int stream, int master, bool shared) {
    *self = (relay){.real = reopen(stream), .master = master, .shared = shared};
    if (self->real < 0 || tcgetattr(self->real, &self->modes) < 0 ||
        tcsetattr(master, TCSANOW, &self->modes) < 0 || fcntl(master, F_SETFL, O_NONBLOCK) < 0)
        return failure_errno("cannot use the terminal");
    // If stile is in the background, the modes just read are those of the shell's line editor, and must be
    // copied again later.
    self->modes_copied = relay_is_foreground(self);
    self->filter.utf8 = self->modes.c_iflag & IUTF8;
    relay_copy_size(self);
    return STATUS_OK;
}

// Closing the master hangs up the command's terminal in turn.
void relay_close(relay *self) {
    relay_release(self);
    descriptor_close(&self->real);
    descriptor_close(&self->master);
    buffer_free(&self->to_real);
    buffer_free(&self->to_master);
    buffer_free(&self->diverted_input);
    escape_filter_free(&self->filter);
    display_modes_free(&self->display);
}

bool relay_is_foreground(const relay *self) {
    pid_t group = tcgetpgrp(self->real);
    // Job control applies only to a controlling terminal.
    return group < 0 ? errno == ENOTTY : group == getpgrp();
}

bool relay_is_taken_by_another(const relay *self) {
    struct termios now;
    return self->shared && !self->holding && tcgetattr(self->real, &now) == 0 &&
           ~now.c_lflag & (ICANON | ECHO);
}

bool relay_seems_wanted(const relay *self) {
    struct termios own;
    if (tcgetattr(self->master, &own) == 0 && self->modes_copied && own.c_lflag != self->modes.c_lflag)
        return true;
    return !relay_is_taken_by_another(self) && poll(&(struct pollfd){self->real, POLLIN, 0}, 1, 0) > 0;
}

void relay_copy_size(const relay *self) {
    struct winsize size;
    if (ioctl(self->real, TIOCGWINSZ, &size) == 0)
        ioctl(self->master, TIOCSWINSZ, &size);
}

// An end of input that was typed ahead would turn into a NUL once the terminal is raw.
static void take_typed_lines(relay *self) {
    struct pollfd input = {self->real, POLLIN, 0};
    while (self->modes.c_lflag & ICANON && buffer_length(&self->to_master) < READ_SIZE &&
           poll(&input, 1, 0) > 0 && input.revents == POLLIN) {
        char line[READ_SIZE];
        ssize_t got = read(self->real, line, sizeof line);
        if (got < 0)
            return;
        buffer_put(&self->to_master, slice_bytes(line, (size_t)got));
        if (!got || line[got - 1] != '\n')
            buffer_put_byte(&self->to_master, (char)self->modes.c_cc[VEOF]);
    }
}

void relay_hold(relay *self) {
    if (!self->holding) {
        if (tcgetattr(self->real, &self->modes) < 0)
            return;
        if (!self->modes_copied)
            tcsetattr(self->master, TCSANOW, &self->modes);
        self->modes_copied = true;
        take_typed_lines(self);
    }
    struct termios raw = self->modes;
    cfmakeraw(&raw);
    raw.c_cflag = self->modes.c_cflag;
    if (self->shared)
        raw.c_oflag = self->modes.c_oflag;
    self->holding = tcsetattr(self->real, TCSANOW, &raw) == 0;
    relay_copy_size(self);
}

void relay_release(relay *self) {
    if (self->holding && relay_is_foreground(self))
        tcsetattr(self->real, TCSANOW, &self->modes);
    self->holding = false;
}

void relay_divert(relay *self, bool diverted) {
    self->diverted = diverted;
    if (diverted && !self->holding)
        relay_hold(self);
}

void relay_type(relay *self, slice keys) {
    self->interrupted |= slice_contains(keys, (char)self->modes.c_cc[VINTR]);
    buffer_put(&self->to_master, keys);
}

static bool adds_returns(const relay *self) {
    struct termios now;
    return (self->shared || !self->holding) && tcgetattr(self->real, &now) == 0 && now.c_oflag & OPOST &&
           now.c_oflag & ONLCR;
}

// Where both terminals would put a CR before each LF, one of them is taken out.
static void queue_piece(relay *self, slice bytes, bool drop_returns) {
    size_t at = drop_returns ? slice_find(bytes, SLICE("\r\n")) : SLICE_NOWHERE;
    for (; at != SLICE_NOWHERE; at = slice_find(bytes, SLICE("\r\n"))) {
        buffer_put(&self->to_real, slice_take(&bytes, at));
        slice_take(&bytes, 1);
    }
    buffer_put(&self->to_real, bytes);
}

static void queue_output(relay *self, slice bytes) {
    bool drop_returns = adds_returns(self);
    // After a SIGSTOP the shell may have taken the terminal back unnoticed.
    bool gets_replies = self->holding && relay_is_foreground(self);
    for (slice piece; (piece = escape_filter_next(&self->filter, &bytes)).length;) {
        bool asks = escape_may_get_reply(piece);
        if (asks && !gets_replies)
            continue; // the reply would be typed into another program
        self->owes_replies |= asks;
        display_modes_observe(&self->display, piece);
        queue_piece(self, piece, drop_returns);
    }
}

// Tells whether there was any.
static bool read_output(relay *self) {
    char bytes[READ_SIZE];
    ssize_t got = read(self->master, bytes, sizeof bytes);
    self->outputs += got > 0;
    if (got > 0)
        queue_output(self, slice_bytes(bytes, (size_t)got));
    else if (got == 0 || errno != EAGAIN)
        descriptor_close(&self->master);
    return got > 0;
}

static void read_input(relay *self) {
    char bytes[READ_SIZE];
    ssize_t got = read(self->real, bytes, sizeof bytes);
    slice typed = slice_bytes(bytes, got > 0 ? (size_t)got : 0);
    milliseconds now = clock_steady();
    for (size_t i = 0; i < typed.length; i++)
        self->keys += keyboard_is_key(&self->keyboard, typed.data[i], now);
    if (self->diverted)
        buffer_put(&self->diverted_input, typed);
    else
        relay_type(self, typed);
}

// What cannot be written at all is dropped.
static void write_some(int descriptor, buffer *queue) {
    slice bytes = buffer_view(queue);
    ssize_t written = bytes.length ? write(descriptor, bytes.data, bytes.length) : 0;
    if (written >= 0)
        buffer_consume(queue, (size_t)written);
    else if (errno != EAGAIN && errno != EINTR)
        buffer_clear(queue);
}

void relay_watch(const relay *self, struct pollfd watched[RELAY_WATCHED]) {
    bool output_waits = buffer_length(&self->to_real), input_waits = buffer_length(&self->to_master);
    int real =
        (self->holding && (self->diverted || !input_waits) ? POLLIN : 0) | (output_waits ? POLLOUT : 0);
    int master = self->diverted ? 0 : (output_waits ? 0 : POLLIN) | (input_waits ? POLLOUT : 0);
    watched[0] = (struct pollfd){self->real, (short)real, 0};
    watched[1] = (struct pollfd){master ? self->master : -1, (short)master, 0};
}

void relay_move(relay *self, const struct pollfd watched[RELAY_WATCHED]) {
    if (watched[0].revents & (POLLHUP | POLLERR)) {
        relay_close(self);
        return;
    }
    if (watched[0].revents & POLLIN)
        read_input(self);
    if (watched[1].revents & ~POLLOUT)
        read_output(self);
    write_some(self->master, &self->to_master);
    write_some(self->real, &self->to_real);
}

static void flush(relay *self) {
    while (buffer_length(&self->to_real)) {
        poll(&(struct pollfd){self->real, POLLOUT, 0}, 1, -1);
        write_some(self->real, &self->to_real);
    }
}

static void swallow_replies(relay *self) {
    fence last;
    fence_raise(&last, clock_steady(), &self->to_real);
    flush(self);
    struct pollfd input = {self->real, POLLIN, 0};
    for (milliseconds left = 0; (left = fence_patience(&last, clock_steady()));) {
        char bytes[READ_SIZE];
        ssize_t got = poll(&input, 1, (int)left) > 0 ? read(self->real, bytes, sizeof bytes) : 0;
        if (got <= 0 || fence_pass(&last, &(slice){bytes, (size_t)got}, clock_steady()))
            return;
    }
}

void relay_drain(relay *self) {
    for (size_t i = 0; i < DRAIN_READS && read_output(self); i++)
        continue;
    flush(self);
    if (self->owes_replies && self->holding && relay_is_foreground(self))
        swallow_replies(self);
    self->owes_replies = false;
}
