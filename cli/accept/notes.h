// What the owner should notice in the lines that a .stile.conf adds: each thing that one opens, in a
// sentence.
#pragma once

#include "cli/accept/proposal.h"

// Appends a line for each, escaped for a terminal, with what opens the most last. `shown` must have been
// parsed.
MUST_USE status notes_write(const proposal *shown, buffer *out);
