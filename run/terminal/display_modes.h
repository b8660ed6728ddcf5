// Follows the modes that a command sets on its terminal, so that stile can borrow the screen in a known state
// and give it back. No I/O.
//
// What makes a question legible is reset whatever was seen here: the command may have hidden a change.
#pragma once

#include "base/buffer.h"

// {0} is a terminal as a shell leaves it.
typedef struct {
    uint32_t flipped; // the private modes that are not as usual
    bool alternate, inserting, keyboard_protocol, recoloured;
    char margins[24], other_keys[24]; // the last sequence that set each
    buffer colours;                   // all that changed the palette
} display_modes;

// Takes each piece from escape_filter_next that goes to the terminal.
void display_modes_observe(display_modes *self, slice piece);
// Appends what gives a blank screen with plain modes, and marked pastes.
void display_modes_borrow(const display_modes *self, buffer *out);
// Appends what undoes that. If `alternate` is set, the command must then be made to draw again.
void display_modes_return(const display_modes *self, buffer *out);
void display_modes_free(display_modes *self);
