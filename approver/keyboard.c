#include "approver/keyboard.h"

#include "base/ascii.h"

enum { ESCAPE = 0x1b, PASTE_START = 200, PASTE_END = 201 };
// After this many milliseconds of silence, an unfinished sequence is dropped: it may have been
// the Escape key.
enum { SILENCE = 1000 };

// Takes the next byte of a control sequence (ECMA-48, 5.4).
static void continue_sequence(keyboard *self, char byte) {
    if (ascii_is_digit(byte) && self->number <= PASTE_END)
        self->number = self->number * 10 + (unsigned)(byte - '0');
    if (byte < '@')
        return;
    if (byte == '~' && (self->number == PASTE_START || self->number == PASTE_END))
        self->pasting = self->number == PASTE_START;
    self->within = KEYBOARD_PLAIN;
}

bool keyboard_is_key(keyboard *self, char byte, milliseconds now) {
    if (now - self->last > SILENCE)
        *self = (keyboard){0};
    self->last = now;
    if (byte == ESCAPE) {
        self->within = KEYBOARD_ESCAPE;
        self->number = 0;
        return false;
    }
    switch (self->within) {
    case KEYBOARD_PLAIN:
        return !self->pasting;
    case KEYBOARD_ESCAPE:
        if (slice_contains(SLICE("[O"), byte))
            self->within = KEYBOARD_SEQUENCE;
        else
            self->within = slice_contains(SLICE("]PX^_"), byte) ? KEYBOARD_STRING : KEYBOARD_PLAIN;
        break;
    case KEYBOARD_SEQUENCE:
        continue_sequence(self, byte);
        break;
    case KEYBOARD_STRING:
        if (byte == '\a')
            self->within = KEYBOARD_PLAIN;
        break;
    }
    return false;
}
