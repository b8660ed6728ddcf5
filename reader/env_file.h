// The variables of a .env file, as the common loaders agree on them. Nothing is expanded.
#pragma once

#include "base/arena.h"
#include "base/os/text_file.h"

enum { DOTENV_SIZE_MAX = 1 << 20, DOTENV_ENTRIES_MAX = 4096 };

typedef struct {
    slice name, value; // copies, each with a NUL after it
    slice written;     // the value as the text spells it, without its quotes; points into the text
    unsigned line;     // where it starts
} dotenv_entry;

// {0} is empty. It owns all that it points to.
typedef struct {
    arena memory;
    slice text; // as text_file_decode leaves it
    text_style style;
    dotenv_entry *items; // in the text's order, and no two overlap there; a name may repeat
    size_t count;
    slice mistake; // "line N: ...", which quotes nothing, or empty. `items` has the entries before that line.
} env_file;

// STATUS_INVALID or STATUS_TOO_LARGE if `saved` is not text that fits. Free `out` after a failure too.
MUST_USE status env_file_read(slice saved, env_file *out);
// The part of env_file_read that checks and unpacks the reader's records.
MUST_USE status env_file_unpack(slice records, env_file *out);
// The entry that counts, which is the last of that name, or NULL.
const dotenv_entry *env_file_find(const env_file *self, slice name);
void env_file_free(env_file *self);
