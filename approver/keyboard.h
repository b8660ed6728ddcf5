// Tells keys that a person pressed from the rest of a terminal's input: arrows, pasted text and the
// terminal's own replies, any of which may hold a "y". No I/O.
#pragma once

#include "base/clock.h"

// Written to a terminal, these make it mark pasted text, and stop marking it.
#define KEYBOARD_MARK_PASTES "\x1b[?2004h"
#define KEYBOARD_UNMARK_PASTES "\x1b[?2004l"

// {0} is a keyboard at rest.
typedef struct {
    enum { KEYBOARD_PLAIN, KEYBOARD_ESCAPE, KEYBOARD_SEQUENCE, KEYBOARD_STRING } within;
    unsigned number; // of the sequence
    bool pasting;
    milliseconds last;
} keyboard;

// Takes each byte of input, and tells whether it is a key of its own.
bool keyboard_is_key(keyboard *self, char byte, milliseconds now);
