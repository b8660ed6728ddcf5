// Where npm, apt and conda download from, by the user's and the system's settings. A project's are never
// read: an agent could have written them.
#pragma once

#include "base/buffer.h"

// {0} is empty. Each item has a NUL after it.
typedef struct {
    buffer targets;   // as a rule has them
    buffer files;     // that were read or looked for; a folder ends in a slash
    buffer hidden;    // those of them that also hold tokens
    buffer variables; // NAME=VALUE, which tell the tool what the hidden files would have
} tool_registries;

// Fails if the settings name none. With `only_systems`, the user's are not read.
MUST_USE status tool_registries_find(slice name, bool only_systems, tool_registries *out);
void tool_registries_free(tool_registries *self);
