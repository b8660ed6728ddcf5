// The built-in lists of conf/guarded-files.txt and conf/locked-files.txt.
#pragma once

#include "base/slice.h"

// Start from path_list_open.
typedef struct {
    const char *kind;
    slice lines, words;
} path_list;

path_list path_list_open(const char *kind);
// Each path of that kind, as written. Empty at the end.
slice path_list_next(path_list *self);
