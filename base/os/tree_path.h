// Reads, compares and copies one file, link or folder at a time, with no link followed on the way to it.
#pragma once

#include "base/os/tree_walk.h"

typedef struct {
    int root;       // a folder, which stays the caller's
    file_path path; // from there, starting with a slash
} tree_path;

// One that is too long gets no root, so that it names nothing.
PRINTF(2, 3) tree_path tree_path_format(int root, const char *format, ...);
// Like open().
int tree_path_open(const tree_path *self, int flags);
int tree_path_open_parent(const tree_path *self, int flags);
// `out` is all zero, and so has no type, if there is nothing there.
bool tree_path_examine(const tree_path *self, struct stat *out);
// Whether it is a regular file or a link.
bool tree_path_is_leaf(const tree_path *self);
// Whether something is mounted on it.
bool tree_path_is_mounted(const tree_path *self);
// Appends a regular file's contents, or a link's text.
MUST_USE status tree_path_read(const tree_path *self, buffer *out);
// Writes a regular file in place, and makes it if need be.
MUST_USE status tree_path_write(const tree_path *self, slice contents);
// Whether both are absent, folders, links with one text, or files with the same bytes and executable bit.
bool tree_path_is_same(const tree_path *one, const tree_path *other);
// Makes the folders above it. `model`, if it is not NULL, has the same paths with the modes to give them.
MUST_USE status tree_path_make_parents(const tree_path *self, const tree_path *model);

typedef enum {
    COPY_IN_PLACE,   // keeps a mount of the file
    COPY_ATOMICALLY, // a crash or a full disk leaves the old file or the new
} copy_manner;

// Makes `to` the same as `from`. A folder is made with nothing in it, and is removed only if it is empty.
MUST_USE status tree_path_copy(const tree_path *from, const tree_path *to, copy_manner manner);
// The same for all that is within a folder too.
MUST_USE status tree_path_copy_all(const tree_path *from, const tree_path *to);
// Renames a file, or else copies it atomically and removes it.
MUST_USE status tree_path_move(const tree_path *from, const tree_path *to);
// Removes it and all within it.
MUST_USE status tree_path_remove(const tree_path *self);
MUST_USE status tree_path_walk(const tree_path *self, tree_visitor *visit, void *context);
// Whether nothing is within it.
bool tree_path_is_empty(const tree_path *self);
