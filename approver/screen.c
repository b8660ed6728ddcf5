#include "approver/screen.h"

#include "approver/keyboard.h"
#include "base/os/file.h"
#include "base/os/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

// The cursor rests at the top of the panel, so that this works even after a resize has wrapped its rows.
#define ERASE_PANEL "\r\x1b[J"
#define HIDE_CURSOR "\x1b[?25l"
#define SHOW_CURSOR "\x1b[?25h"

bool screen_is_available(void) {
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !slice_is(slice_of(getenv("TERM")), "dumb");
}

status screen_take(screen *self) {
    // In the background, tcdrain stops the process until it is in the foreground. Until then the settings
    // would be those of the shell's line editor.
    if (!self->taken && (tcdrain(STDIN_FILENO) < 0 || tcgetattr(STDIN_FILENO, &self->usual) < 0))
        return failure_errno("cannot read the terminal's settings");
    struct termios by_key = self->usual;
    by_key.c_lflag = (by_key.c_lflag | ISIG) & ~(tcflag_t)(ICANON | ECHO | ECHONL);
    // Flow control is turned off: after Ctrl-S, keys would answer a question that the screen does not show.
    by_key.c_iflag &= ~(tcflag_t)IXON;
    by_key.c_cc[VMIN] = by_key.c_cc[VTIME] = 0;
    if (tcsetattr(STDIN_FILENO, TCSAFLUSH, &by_key) < 0)
        return failure_errno("cannot change the terminal's settings");
    self->taken = true;
    return descriptor_write_all(STDOUT_FILENO, SLICE(HIDE_CURSOR KEYBOARD_MARK_PASTES));
}

void screen_release(screen *self) {
    if (!self->taken)
        return;
    self->taken = false;
    // A terminal that has hung up fails both, and needs neither.
    (void)!write(STDOUT_FILENO, ERASE_PANEL KEYBOARD_UNMARK_PASTES SHOW_CURSOR,
                 strlen(ERASE_PANEL KEYBOARD_UNMARK_PASTES SHOW_CURSOR));
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &self->usual);
}

static struct winsize measure(void) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
        return (struct winsize){.ws_col = 80, .ws_row = 24};
    return size;
}

panel screen_new_panel(void) {
    return (panel){.columns = measure().ws_col, .colour = terminal_has_colour(STDOUT_FILENO)};
}

status screen_draw(slice lines, panel *below) {
    CLEANUP(buffer_free) buffer text = {0};
    buffer_put_text(&text, ERASE_PANEL);
    buffer_put(&text, lines);
    if (below) {
        panel_keep_last(below, measure().ws_row - 1U);
        TRY(buffer_status(&below->text));
        buffer_put(&text, buffer_view(&below->text));
        if (below->rows)
            buffer_printf(&text, "\x1b[%zuA", below->rows);
    }
    TRY(buffer_status(&text));
    return descriptor_write_all(STDOUT_FILENO, buffer_view(&text));
}
