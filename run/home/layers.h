// Mounts the private home. Each layer is an overlay of four folders, of which the first to have a path
// decides:
//
//     files   what the command has written, in the project's store
//     fill    empty places for bubblewrap to mount on
//     cut     a whiteout for each path that is hidden
//     real    the owner's folder
//
// A mount alone would not hide a file here: a command can rename a mount point from a namespace of its own,
// and overlayfs would then copy the file under it. With a whiteout, the overlay does not have the file at
// all.
#pragma once

#include "run/files/file_plan.h"
#include "run/store/project_store.h"

// Each of these needs the project's namespaces, and LOCK_TO_START.
// Mounts a folder for the rest to be mounted in, if there is none.
MUST_USE status layers_begin(const project_store *store);
// Whether the kernel and the store's file system can make a layer.
MUST_USE status layers_try(const project_store *store);
void layers_end_trial(const project_store *store);
// Mounts those that no other run has, and tells the layout where they are. `notices` is a descriptor.
MUST_USE status layers_mount(const project_store *store, file_layout layout, int notices);
// For the last run to end.
void layers_end(const project_store *store);
// A path in that folder, as this namespace has it.
MUST_USE status layers_locate(const project_store *store, const char *key, const char *name, file_path *out);
