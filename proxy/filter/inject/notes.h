// What was done to a request, for the audit log and the owner.
#pragma once

#include "base/buffer.h"

// Each lists names, with commas between. {0} is empty.
typedef struct {
    buffer used;    // secrets whose values the request now carries
    buffer found;   // secrets whose values the agent itself had put in it
    buffer guarded; // guarded files and patterns that it matched
} outbound_notes;

// Adds a name to one of the lists, unless it is there.
void outbound_note(buffer *names, const char *name);
void outbound_notes_free(outbound_notes *self);
