// Guesses whether a variable holds a key.
#pragma once

#include "base/slice.h"

// Mostly from the name. It passes over short values, so that a warning is worth reading.
bool key_guess_is_likely(slice name, slice value);
// For `limit environment`: also a short password, and a value of a known format under any name.
bool key_guess_is_possible(slice name, slice value);
