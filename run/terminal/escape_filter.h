// Cuts a command's output into text and whole escape sequences (ECMA-48), so that it can be interrupted
// between any two pieces. A sequence that is broken off or too long is dropped. No I/O.
#pragma once

#include "base/buffer.h"

// {0} is at the start of the output. Only `utf8` may be set from outside.
typedef struct {
    bool utf8; // keep characters whole too
    enum { WITHIN_TEXT, WITHIN_CHARACTER, WITHIN_ESCAPE, WITHIN_CONTROL, WITHIN_STRING } within;
    bool complete, string_escape;
    char last_text;
    buffer held;
} escape_filter;

// Takes bytes from `input` until it has a piece, which is valid until the next call. Empty if there is none.
slice escape_filter_next(escape_filter *self, slice *input);
void escape_filter_free(escape_filter *self);

// False only for a piece that is known not to make a terminal answer as if typed on.
bool escape_may_get_reply(slice piece);
// The number of an operating system command, or -1 for any other piece.
int escape_command_number(slice piece);
// Whether tmux would hand the piece's contents, unread, to the terminal around it.
bool escape_is_passthrough(slice piece);
