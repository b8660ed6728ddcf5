#include "reader/difference.h"

#include "base/os/terminal.h"

enum { CONTEXT = 3 };

static bool is_near_a_change(slice marks, size_t at) {
    for (size_t i = at - size_min(at, CONTEXT); i < size_min(at + CONTEXT + 1, marks.length); i++)
        if (marks.data[i] != ' ')
            return true;
    return false;
}

static void put_line(char mark, slice line, buffer *out) {
    bool is_whole = slice_ends_with(line, SLICE("\n"));
    buffer_put_byte(out, mark);
    terminal_escape_line(slice_head(line, line.length - is_whole), out);
    buffer_put_text(out, is_whole ? "\n" : "\n\\ no line end\n");
}

status difference_follow(slice marks, slice before, slice after, buffer *out) {
    bool is_showing = false;
    for (size_t i = 0, number = 1; i < marks.length; i++) {
        char mark = marks.data[i];
        slice old = mark == '+' ? SLICE("") : difference_take_line(&before);
        slice new = mark == '-' ? SLICE("") : difference_take_line(&after);
        slice line = mark == '-' ? old : new;
        if (!line.length || (mark != '+' && mark != '-' && (mark != ' ' || !slice_equal(old, new))))
            return reader_reject();
        bool shows = is_near_a_change(marks, i);
        if (shows && !is_showing)
            buffer_printf(out, "@@ line %zu\n", number);
        if (shows)
            put_line(mark, line, out);
        is_showing = shows;
        number += mark != '-';
    }
    return before.length || after.length ? reader_reject() : buffer_status(out);
}

status difference_describe(reader *by, slice before, slice after, buffer *out) {
    CLEANUP(buffer_free) buffer marks = {0};
    TRY(reader_ask(by, READ_DIFFERENCE, (slice[]){before, after}, 2, &marks));
    return difference_follow(buffer_view(&marks), before, after, out);
}
