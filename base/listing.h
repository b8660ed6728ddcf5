// Walks the words of a data file that is built into the program. `#` starts a comment.
#pragma once

#include "base/slice.h"

// Start with `lines` set.
typedef struct {
    slice lines, line;
    slice kind; // the first word of the line
    slice word;
} listing;

// Moves to the next word that is not the first of its line. False at the end.
bool listing_advance(listing *self);
bool listing_has(slice lines, slice word);
