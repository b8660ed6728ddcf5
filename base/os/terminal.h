// Text on its way to a person. Whatever came from an agent, an origin or a file stays text.
#pragma once

#include "base/buffer.h"

// Appends `text`, with each byte of a character that is not printable written as \xNN. Line ends too.
void terminal_escape(slice text, buffer *out);
// The same for a line of a file, which keeps its tabs.
void terminal_escape_line(slice line, buffer *out);
// Prints "stile: ", the escaped message and a line end, on standard error.
PRINTF(1, 2) void terminal_notice(const char *format, ...);
// The same on a descriptor, for a process whose notices are shown later.
PRINTF(2, 3) void terminal_notice_to(int descriptor, const char *format, ...);
// Whether the descriptor is a terminal and NO_COLOR is not set.
bool terminal_has_colour(int descriptor);
