// Where npm, apt and conda download from, by the user's and the system's settings. A project's are never
// read: an agent could have written them.
#pragma once

#include "base/text_list.h"

// {0} is empty.
typedef struct {
    text_list targets;   // as a rule has them, each once
    text_list files;     // that were read or looked for; a folder ends in a slash
    text_list hidden;    // those of them that also hold tokens
    text_list variables; // NAME=VALUE, which tell the tool what the hidden files would have
} tool_registries;

// Fails if the settings name none. With `only_systems`, the user's are not read.
MUST_USE status tool_registries_find(slice name, bool only_systems, tool_registries *out);
void tool_registries_free(tool_registries *self);
