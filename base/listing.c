#include "base/listing.h"

bool listing_advance(listing *self) {
    while (!(self->word = slice_next_word(&self->line)).length) {
        if (!self->lines.length)
            return false;
        slice with_comment = slice_cut(&self->lines, '\n');
        self->line = slice_cut(&with_comment, '#');
        self->kind = slice_next_word(&self->line);
    }
    return true;
}

bool listing_has(slice lines, slice word) {
    for (listing each = {.lines = lines}; listing_advance(&each);)
        if (slice_equal(each.word, word))
            return true;
    return false;
}
