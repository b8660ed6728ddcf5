// Reads the variables of a .env file, as the common loaders agree on them. Nothing is expanded. No I/O.
#pragma once

#include "base/arena.h"

enum { DOTENV_SIZE_MAX = 1 << 20, DOTENV_ENTRIES_MAX = 4096 };

typedef struct {
    slice name, value; // copies, each with a NUL after it
    slice written;     // the value as the text spells it, without its quotes; points into the text
    unsigned line;     // where it starts
} dotenv_entry;

// {0} is empty.
typedef struct {
    arena memory;
    dotenv_entry *items; // in the text's order; a name may repeat
    size_t count;
} dotenv;

// `text` is as text_file_decode leaves it. The message of a failure starts "line N: " and quotes nothing.
// `out` then holds the entries before that line, and must still be freed.
MUST_USE status dotenv_parse(slice text, dotenv *out);
// The entry that counts, which is the last of that name, or NULL.
const dotenv_entry *dotenv_find(const dotenv *self, slice name);
void dotenv_free(dotenv *self);
