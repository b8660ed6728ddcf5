// A layer covers one of the owner's folders. It is an overlay of four folders, of which the first to have a
// path decides:
//
//     files   what the command has written, in the project's store
//     fill    empty places for bubblewrap to mount on
//     cut     a whiteout for each path that is hidden
//     real    the owner's folder, unless the layer is split or locked
//
// A mount alone would not hide a file here: a command can rename a mount point from a namespace of its own,
// and overlayfs would then copy the file under it. With a whiteout, the overlay does not have the file at
// all.
#pragma once

#include "run/mounts/mounts.h"
#include "run/store/project_store.h"

// Start from LAYER_NONE. Each is a descriptor of a folder.
typedef struct {
    int files, work, fill, cut, real;
} layer;

#define LAYER_NONE ((layer){-1, -1, -1, -1, -1})

// A locked layer has a key of its own, and so its own files: those of a run without `lock` may be copies of
// what is now locked away.
store_key layer_key_of(const char *path, bool is_locked);
// A path in the folder that layers_begin mounts, as this namespace has it.
MUST_USE status layer_locate(const project_store *store, const char *key, const char *name, file_path *out);
// Makes it if need be.
MUST_USE status layer_open_folder(const char *path, int *out);
// Opens all but `files` and `real`. `work` is in that section of the store.
MUST_USE status layer_open(const project_store *store, const char *section, const char *key, layer *out);
void layer_close(layer *self);
// A real path within `top`, in one of the layer's folders.
tree_path layer_at(int root, const mount_entry *top, const char *path);
// Leaves the owner's file out.
MUST_USE status layer_cut(const layer *self, const mount_entry *top, const char *path);
// Makes an empty place for a mount.
MUST_USE status layer_fill(const layer *self, const mount_entry *top, const mount_entry *item);
// Puts in the file of a MOUNT_COPY, or the link of a MOUNT_LINK.
MUST_USE status layer_supply(const layer *self, const mount_entry *top, const mount_entry *item);
MUST_USE status layer_mount(const layer *self, const char *view);
bool layer_is_mounted(const char *path);
// Whether the layer, which another run may have made, lacks the owner's file at this path.
bool layer_is_cut(const project_store *store, const char *key, const mount_entry *top, const char *path);
