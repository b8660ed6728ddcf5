#include "base/os/terminal.h"

#include "base/encoding.h"
#include "base/utf8.h"

#include <stdio.h>
#include <unistd.h>

void terminal_escape(slice text, buffer *out) {
    while (text.length) {
        slice before = text;
        bool printable = utf8_is_printable(utf8_take(&text));
        slice character = slice_head(before, before.length - text.length);
        if (printable)
            buffer_put(out, character);
        while (!printable && character.length) {
            buffer_put_text(out, "\\x");
            hex_encode(slice_take(&character, 1), out);
        }
    }
}

PRINTF(2, 0) static void notice(int descriptor, const char *format, va_list arguments) {
    CLEANUP(buffer_free) buffer message = {0}, line = {0};
    buffer_vprintf(&message, format, arguments);
    terminal_escape(buffer_view(&message), &line);
    dprintf(descriptor, "stile: %s\n", message.failed || line.failed ? "out of memory" : buffer_text(&line));
}

void terminal_notice(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    notice(STDERR_FILENO, format, arguments);
    va_end(arguments);
}

void terminal_notice_to(int descriptor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    notice(descriptor, format, arguments);
    va_end(arguments);
}

bool terminal_has_colour(int descriptor) {
    const char *refused = getenv("NO_COLOR");
    return isatty(descriptor) && !(refused && *refused) && !slice_is(slice_of(getenv("TERM")), "dumb");
}

void terminal_escape_line(slice line, buffer *out) {
    while (line.length) {
        terminal_escape(slice_take(&line, slice_find_byte(line, '\t')), out);
        buffer_put(out, slice_take(&line, 1));
    }
}
