// All of a project's held paths.
#pragma once

#include "run/held/held_path.h"

// {0} has none.
typedef struct {
    held_path *items;
    size_t count;
} held_paths;

MUST_USE status held_paths_load(const project_store *store, held_paths *out);
// Visits all, and gives the first failure other than STATUS_WAITING.
MUST_USE status held_paths_visit(const held_paths *self, status (*visit)(const held_path *item));
void held_paths_free(held_paths *self);

// Brings in the owner's changes. While a run is open, stile cannot tell those from the work of a command that
// got past the mounts, so it notes them for the owner. STATUS_WAITING if git has locked the file.
MUST_USE status held_store_follow(const held_path *item);
MUST_USE status held_store_note_moved(const held_path *item);
// Adds the paths that were so noted, and forgets them.
MUST_USE status held_store_take_moved(const project_store *store, text_list *out);
// When no run is open: restores each real path, and drops each copy that has no change. Takes LOCK_TO_HOLD.
MUST_USE status held_store_tidy(const project_store *store);
