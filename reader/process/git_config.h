// Reads the settings out of the text of one of git's configuration files.
#pragma once

#include "base/buffer.h"

// Start with {.rest = text}.
typedef struct {
    slice rest;
    slice section, name; // as written; the section without its subsection
    buffer value;        // unquoted
} git_config;

// Moves to the next setting. False at the end.
bool git_config_next(git_config *self);
void git_config_free(git_config *self);
