#include "run/terminal/display_modes.h"

#include "approver/keyboard.h"
#include "run/terminal/escape_filter.h"

#define CSI "\x1b["
#define END_STRING "\x1b\\"
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE CSI "m" CSI "H" CSI "2J"

enum { COLOURS_MAX = 32 << 10 };

// In the order in which to set them again. Origin mode (6) is saved and restored with the cursor.
static const struct {
    unsigned number;
    bool usual;
} private_modes[] = {
    {7, true},     // wrapping
    {25, true},    // a visible cursor
    {69, false},   // side margins
    {9, false},    // the mouse
    {1000, false}, //
    {1002, false}, //
    {1003, false}, //
    {1004, false}, // reports of focus
    {2004, false}, // marked pastes
    {2026, false}, // held drawing
    {2031, false}, // reports of the colour scheme
    {2048, false}, // reports of the size
};

static void observe_private(display_modes *self, slice numbers, bool set) {
    while (numbers.length) {
        uint64_t number = 0;
        if (!slice_to_number(slice_cut(&numbers, ';'), UINT16_MAX, &number))
            continue;
        if (number == 47 || number == 1047 || number == 1049)
            self->alternate = set;
        for (size_t i = 0; i < COUNT(private_modes); i++)
            if (private_modes[i].number == number)
                self->flipped = (self->flipped & ~(1U << i)) | (uint32_t)(set != private_modes[i].usual) << i;
    }
}

static void remember(char *to, size_t room, slice piece) {
    if (!text_format(to, room, "%.*s", SLICE_ARGS(piece)))
        to[0] = '\0';
}

static void observe_control(display_modes *self, slice piece) {
    char final = piece.data[piece.length - 1], first = piece.data[2];
    slice parameters = slice_after(slice_head(piece, piece.length - 1), 2);
    bool is_mode = final == 'h' || final == 'l';
    if (is_mode && first == '?')
        observe_private(self, slice_after(parameters, 1), final == 'h');
    else if (is_mode && slice_is(parameters, "4"))
        self->inserting = final == 'h';
    else if (final == 'r' && first != '?' && !slice_contains(parameters, '$'))
        remember(self->margins, sizeof self->margins, piece);
    else if (final == 'm' && slice_starts_with(parameters, SLICE(">4")))
        remember(self->other_keys, sizeof self->other_keys, piece);
    else if (final == 'u' && (first == '>' || first == '='))
        self->keyboard_protocol = true;
}

// A sequence may ask for one colour and set another.
static bool sets_colour(slice piece) {
    int number = escape_command_number(piece);
    bool is_palette = number == 4 || number == 5;
    if (!is_palette && (number < 10 || number > 21))
        return false;
    slice_cut(&piece, ';');
    if (is_palette)
        slice_cut(&piece, ';');
    return !slice_is(piece, "?\a") && !slice_is(piece, "?" END_STRING);
}

void display_modes_observe(display_modes *self, slice piece) {
    if (piece.data[0] != '\x1b')
        return;
    if (slice_starts_with(piece, SLICE(CSI))) {
        observe_control(self, piece);
    } else if (slice_is(piece, "\033c")) {
        *self = (display_modes){.recoloured = self->recoloured, .colours = self->colours};
    } else if (escape_is_passthrough(piece)) {
        self->recoloured = true;
    } else if (sets_colour(piece)) {
        self->recoloured = true;
        self->colours.ceiling = COLOURS_MAX;
        if (!slice_contains(piece, '?'))
            buffer_put(&self->colours, piece);
    }
}

static void put_private(size_t index, bool flipped, buffer *out) {
    buffer_printf(out, CSI "?%u%c", private_modes[index].number,
                  private_modes[index].usual != flipped ? 'h' : 'l');
}

// If the command is on the main screen, the alternate screen is used, and the terminal itself restores the
// main one afterwards.
void display_modes_borrow(const display_modes *self, buffer *out) {
    buffer_put_text(out, END_STRING SAVE_CURSOR);
    if (!self->alternate)
        buffer_put_text(out, CSI "?1049h");
    for (size_t i = 0; i < COUNT(private_modes); i++)
        put_private(i, false, out);
    if (self->keyboard_protocol)
        buffer_put_text(out, CSI ">0u");
    if (self->other_keys[0])
        buffer_put_text(out, CSI ">4;0m");
    // The palette is reset only if the command changed it, since a reset could also undo the
    // owner's own theme.
    if (self->recoloured)
        buffer_put_text(out, "\x1b]104\a\x1b]105\a\x1b]110\a\x1b]111\a");
    // ASCII, no origin mode, no insertion and no margins.
    buffer_put_text(out, "\x1b(B\x0f" CSI "?6l" CSI "4l" CSI "r" ERASE KEYBOARD_MARK_PASTES);
}

void display_modes_return(const display_modes *self, buffer *out) {
    buffer_put_text(out, ERASE KEYBOARD_UNMARK_PASTES);
    if (self->keyboard_protocol)
        buffer_put_text(out, CSI "<u");
    if (!self->alternate)
        buffer_put_text(out, CSI "?1049l");
    buffer_printf(out, "%s%s%s" RESTORE_CURSOR, self->other_keys, self->inserting ? CSI "4h" : "",
                  self->margins);
    for (size_t i = 0; i < COUNT(private_modes); i++)
        if (self->flipped >> i & 1)
            put_private(i, true, out);
    buffer_put(out, buffer_view(&self->colours));
}

void display_modes_free(display_modes *self) {
    buffer_free(&self->colours);
}
