#include "cli/changes/pager.h"

#include "base/os/child.h"
#include "base/os/file.h"
#include "base/os/terminal.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_NOT_FOUND = 127 };

static void put_in_colour(slice text, buffer *out) {
    while (text.length) {
        slice line = slice_cut(&text, '\n'), rest = line;
        const char *shade = slice_starts_with(line, SLICE("+"))                                     ? "32"
                            : slice_starts_with(line, SLICE("-"))                                   ? "31"
                            : slice_starts_with(line, SLICE("@@"))                                  ? "36"
                            : slice_list_has(SLICE("added,changed,removed"), slice_cut(&rest, ' ')) ? "1"
                                                                                                    : NULL;
        if (shade)
            buffer_printf(out, "\x1b[%sm%.*s\x1b[0m\n", shade, SLICE_ARGS(line));
        else
            buffer_printf(out, "%.*s\n", SLICE_ARGS(line));
    }
}

// False if there is no such pager. Ctrl-C is the pager's meanwhile.
static bool page(slice text, int output) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    CLEANUP(descriptor_close) int reading = ends[0], writing = ends[1];
    char *words[] = {(char[]){"sh"}, (char[]){"-c"},
                     (char[]){"export LESS=\"${LESS-FX} -R\"; eval \"exec ${PAGER:-less}\""}, NULL};
    pid_t child =
        child_spawn("/bin/sh", words, environ,
                    &(child_options){CHILD_DESCRIPTORS(reading, output, CHILD_SAME), .resets_signals = true});
    if (child < 0)
        return false;
    void (*on_interrupt)(int) = signal(SIGINT, SIG_IGN), (*on_broken_pipe)(int) = signal(SIGPIPE, SIG_IGN);
    descriptor_close(&reading);
    (void)!descriptor_write_all(writing, text);
    descriptor_close(&writing);
    int ending = child_wait(child);
    (void)signal(SIGINT, on_interrupt);
    (void)signal(SIGPIPE, on_broken_pipe);
    return !WIFEXITED(ending) || WEXITSTATUS(ending) != EXIT_NOT_FOUND;
}

status pager_show(slice text, int output) {
    CLEANUP(buffer_free) buffer coloured = {.ceiling = 1 << 30};
    if (terminal_has_colour(output))
        put_in_colour(text, &coloured);
    slice shown = buffer_length(&coloured) ? buffer_view(&coloured) : text;
    return text.length && isatty(output) && page(shown, output) ? STATUS_OK
                                                                : descriptor_write_all(output, shown);
}
