// Lays text out in rows that are narrower than a terminal, so that the terminal never wraps or cuts one.
#pragma once

#include "base/buffer.h"

// Set `columns` and `colour`, and zero the rest.
typedef struct {
    size_t columns;
    bool colour;
    buffer text; // each finished row ends in CR LF
    size_t rows, column;
} panel;

// Each takes text that is already escaped, and the parameters of an SGR sequence or NULL.
// Adds a space and the text, on the next row if it does not fit on this one. It is split only if it
// fits on none.
void panel_put_whole(panel *self, const char *style, slice text);
// The same for each word.
void panel_put_words(panel *self, const char *style, slice text);
// Does nothing to an empty row.
void panel_end_row(panel *self);
// Drops rows from the top.
void panel_keep_last(panel *self, size_t rows);
void panel_free(panel *self);
