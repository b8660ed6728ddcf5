// What a command prints and what its terminal sends back. `stile run` reads both, with no sandbox.
#include "tests/fuzz/fuzz.h"

#include "approver/keyboard.h"
#include "base/os/terminal.h"
#include "run/terminal/display_modes.h"
#include "run/terminal/escape_filter.h"
#include "run/terminal/fence.h"

// Appends what would reach the terminal, with a question at the end.
static void relay_output(slice text, size_t step, buffer *out) {
    CLEANUP(escape_filter_free) escape_filter filter = {.utf8 = true};
    CLEANUP(display_modes_free) display_modes modes = {0};
    while (text.length) {
        for (slice piece = slice_take(&text, step), next;
             (next = escape_filter_next(&filter, &piece)).length;) {
            buffer_put(out, next);
            if (next.data[0] == '\x1b')
                buffer_printf(out, "%d %d %d", escape_may_get_reply(next), escape_is_passthrough(next),
                              escape_command_number(next));
            display_modes_observe(&modes, next);
        }
    }
    display_modes_borrow(&modes, out);
    display_modes_return(&modes, out);
}

// No input that was made without seeing the fence gets past it.
static void relay_input(slice typed) {
    CLEANUP(buffer_free) buffer queries = {0};
    fence raised;
    keyboard keys = {0};
    fence_raise(&raised, 0, &queries);
    for (size_t i = 0; i < typed.length; i++)
        keyboard_is_key(&keys, typed.data[i], (milliseconds)i);
    REQUIRE(!fence_pass(&raised, &typed, 0));
}

static bool is_no_control(char c) {
    return (uint8_t)c >= ' ' && c != 0x7f;
}

void fuzz_terminal(slice input) {
    CLEANUP(buffer_free) buffer whole = {0}, split = {0}, shown = {0};
    relay_output(input, input.length, &whole);
    relay_output(input, 3, &split);
    REQUIRE(slice_equal(buffer_view(&whole), buffer_view(&split)));
    relay_input(input);
    terminal_escape(input, &shown);
    REQUIRE(slice_all(buffer_view(&shown), is_no_control));
}
