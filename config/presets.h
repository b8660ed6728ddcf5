// The rules files of conf/presets, which are built into the program.
#pragma once

#include "base/slice.h"
#include "base/status.h"

typedef struct {
    const char *name;
    slice text;
    slice summary; // its first line
} preset;

// False past the last. They are in order of name.
bool preset_at(size_t index, preset *out);
MUST_USE status preset_find(slice name, preset *out);
bool preset_is_an_agents(const preset *self);
// False unless the command starts an agent that has a preset, by itself or through a launcher such as env.
bool preset_find_for_command(char *const *command, preset *out);
