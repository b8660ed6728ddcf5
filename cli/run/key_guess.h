// Guesses whether a variable holds a key.
#pragma once

#include "base/slice.h"

// Mostly from the name. It passes over short values, so that a warning is worth reading.
bool key_guess_is_likely(slice name, slice value);
// For `limit environment`: also a short password, and a value of a known format under any name.
bool key_guess_is_possible(slice name, slice value);
// The part of that which goes by the name.
bool key_guess_is_named(slice name, slice value);

// These find the key within a text. A pattern that cannot be tried counts as a match of all that is left.
typedef void key_visitor(void *context, slice key);
// Visits each key of a known format.
void key_guess_find_formats(slice text, key_visitor *visit, void *context);
// Visits each match of a pattern in each of the texts.
void key_guess_find_pattern(slice source, const slice *texts, size_t count, key_visitor *visit,
                            void *context);
// Empty if the URL has none.
slice key_guess_find_password(slice url);

typedef enum {
    KEY_FOR_HTTP,
    KEY_FOR_DATABASE,  // a password for PostgreSQL, or for a database that it does not name
    KEY_NEVER_SWAPPED, // a password for another protocol, or one that is too weak to store
    KEY_USES,
} key_use;

// What a key seems to be for, which decides the advice about it.
key_use key_guess_use(slice name, slice value);
