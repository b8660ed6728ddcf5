#include "run/files/path_lists.h"

static const unsigned char listing[] = {
#include "conf/guarded-files.txt.inc"
#include "conf/locked-files.txt.inc"
};

path_list path_list_open(const char *kind) {
    return (path_list){kind, .lines = slice_bytes(listing, sizeof listing)};
}

slice path_list_next(path_list *self) {
    while (!self->words.length && self->lines.length) {
        slice line = slice_cut(&self->lines, '\n');
        if (slice_is(slice_next_word(&line), self->kind))
            self->words = line;
    }
    return slice_next_word(&self->words);
}
