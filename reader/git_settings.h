// The settings in one of git's configuration files.
#pragma once

#include "reader/reader.h"

// {0} has none.
typedef struct {
    buffer records;
    unpacker rest;
    // The current setting. Its section is without any subsection, and its value without quotes.
    slice section, name, value;
} git_settings;

// `by` may be NULL, as for reader_ask. Free `out` after a failure too.
MUST_USE status git_settings_read(reader *by, slice text, git_settings *out);
// The part of git_settings_read that checks the reader's `records`.
MUST_USE status git_settings_check(git_settings *self);
// Moves to the next setting. False at the end.
bool git_settings_next(git_settings *self);
bool git_settings_is(const git_settings *self, const char *section, const char *name);
void git_settings_free(git_settings *self);
