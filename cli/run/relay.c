#include "cli/run/relay.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

// DRAIN_READS covers more than a pseudo-terminal stores, and ends though something goes on writing.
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
    // In the background those were the modes of the shell's line editor.
    self->modes_copied = relay_is_foreground(self);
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
}

bool relay_is_foreground(const relay *self) {
    pid_t group = tcgetpgrp(self->real);
    // Job control applies only to a controlling terminal.
    return group < 0 ? errno == ENOTTY : group == getpgrp();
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

static bool adds_returns(const relay *self) {
    struct termios now;
    return (self->shared || !self->holding) && tcgetattr(self->real, &now) == 0 && now.c_oflag & OPOST &&
           now.c_oflag & ONLCR;
}

// Where both terminals would put a CR before each LF, one of them is taken out.
static void queue_output(relay *self, slice bytes) {
    size_t at = adds_returns(self) ? slice_find(bytes, SLICE("\r\n")) : SLICE_NOWHERE;
    for (; at != SLICE_NOWHERE; at = slice_find(bytes, SLICE("\r\n"))) {
        buffer_put(&self->to_real, slice_take(&bytes, at));
        slice_take(&bytes, 1);
    }
    buffer_put(&self->to_real, bytes);
}

// Tells whether there was any.
static bool read_output(relay *self) {
    char bytes[READ_SIZE];
    ssize_t got = read(self->master, bytes, sizeof bytes);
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
    self->interrupted |= slice_contains(typed, (char)self->modes.c_cc[VINTR]);
    buffer_put(&self->to_master, typed);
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
    int real = (self->holding && !input_waits ? POLLIN : 0) | (output_waits ? POLLOUT : 0);
    int master = (output_waits ? 0 : POLLIN) | (input_waits ? POLLOUT : 0);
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

void relay_drain(relay *self) {
    for (size_t i = 0; i < DRAIN_READS && read_output(self); i++)
        continue;
    flush(self);
}
