// The settings in one of git's configuration files.
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "reader/reader.h"

enum { GIT_SETTINGS_SIZE_MAX = 1 << 20 };

typedef struct git_setting {
    slice section, subsection, name, value; // without quotes
    slice key;                              // section.subsection.name, in git's one spelling
    slice header, line;                     // within the text
    const struct git_setting *earlier;      // with the same key, or NULL
} git_setting;

// {0} has none.
typedef struct {
    git_setting *items;
    size_t count;
    slice text;
    table by_key; // the last of each
    buffer records;
    arena memory;
} git_settings;

// `text` must outlive `out`. `by` may be NULL, as for reader_ask. Free `out` after a failure too.
MUST_USE status git_settings_read(reader *by, slice text, git_settings *out);
// The part of git_settings_read that checks the reader's `records`.
MUST_USE status git_settings_unpack(git_settings *self, slice text);
// The last setting with this key, or NULL.
const git_setting *git_settings_find(const git_settings *self, slice key);
// Whether both give the key the same values.
bool git_settings_agree(const git_settings *one, const git_settings *other, slice key);
// Appends the text of `self`, with the values that `source` has for the keys in `keys`. All else stays as it
// is.
MUST_USE status git_settings_rewrite(const git_settings *self, const git_settings *source, const table *keys,
                                     buffer *out);
void git_settings_free(git_settings *self);

// Guesses from the text, comments included, and starts no reader.
bool git_settings_may_have_login(slice text);

// `names` has commas between.
bool git_setting_is(const git_setting *self, const char *section, const char *names);
