// Puts one file, link or empty folder in the place of another, exactly as it is. Nothing is synced.
#pragma once

#include "base/os/tree_path.h"

// The name under which each is made, beside its place.
#define SWAP_DRAFT ".stile-draft-swap"

typedef enum {
    SWAP_BY_COPYING,
    SWAP_BY_LINKING, // where a hard link can be made, which takes no room and keeps all of the file's
                     // attributes
} swap_manner;

// A folder needs no `source`. `mode` is the one to give it, or 0 to leave nothing there. It happens in one
// step, unless just one of the two is a folder: then the path is absent for a moment. STATUS_REFUSED if that
// folder has something in it.
MUST_USE status file_swap(const tree_path *source, const tree_path *place, mode_t mode, swap_manner manner);
// Removes what a swap that was cut short has left.
MUST_USE status file_swap_clear_up(const tree_path *place);
