// Finds which of many keys with wildcards match a text, in a time that does not depend on their number.
//
// A key and a text are fields, with TREE_SEPARATOR between. In a key, TREE_WILDCARD stands for any run of
// bytes within one field.
#pragma once

#include "base/arena.h"

enum { TREE_WILDCARD = 0, TREE_SEPARATOR = 1, TREE_MATCHES_MAX = 128 };

// A radix tree. {0} is empty.
typedef struct wildcard_tree {
    slice label; // the bytes that lead here; empty at the root and after a wildcard
    struct wildcard_tree *child, *sibling, *after_wildcard;
    void *value;
} wildcard_tree;

// Set `count` to 0 before use.
typedef struct {
    void *values[TREE_MATCHES_MAX];
    size_t count;
} tree_matches;

// Where the key's value is kept, which holds NULL at first. The place is good until the next call. The tree
// grows within `memory`, and needs no other freeing. NULL if out of memory.
void **wildcard_tree_place(wildcard_tree *self, slice key, arena *memory);
// Adds the value of each key that matches, unless `out` has it. False if so many keys match the text, or its
// start, that some were left out.
MUST_USE bool wildcard_tree_find(const wildcard_tree *self, slice text, tree_matches *out);
