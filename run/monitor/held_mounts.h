// Keeps the command's copy mounted on each held path, as the real path comes, goes and is replaced.
#pragma once

#include "run/files/file_plan.h"
#include "run/held/held_path.h"

typedef struct {
    held_path held;
    const char *name; // the last of its path
    text_list live;   // within it
    uint64_t stamp;   // of the real version, when it was last followed
    bool is_open;     // the store knows of it. Most are absent throughout a run, and need no place there.
    bool is_cached;   // its copy was in run/held/held_cache.h when that was last looked at
    bool is_deferred; // until held_mounts_finish
} held_mount;

// {0} has none.
typedef struct {
    const project_store *store;
    held_mount *items;
    size_t count;
    int root; // of this namespace
    const holds *planned;
    struct timespec last_cached; // when this run last added to the cache
} held_mounts;

MUST_USE status held_mounts_open(const project_store *store, file_layout layout, held_mounts *out);
// Before the command starts: mounts what was deferred, and checks that the process `inside` has it. Those are
// the submodules' paths, since each of bubblewrap's mounts costs more with each mount that there is.
MUST_USE status held_mounts_finish(held_mounts *self, pid_t inside);
void held_mounts_free(held_mounts *self);
// For the last run to end: unmounts all that any run has held.
void held_mounts_end(const project_store *store);

bool held_mount_is_a_modules(const held_mount *self);
// With LOCK_TO_HOLD: gives it a place in the store.
MUST_USE status held_mount_open(held_mount *self);
// A path within one, as this namespace has it.
tree_path held_mounts_at(const held_mounts *self, const held_mount *item, const char *within);
// Follows what the owner, `stile changes` or another run has done. It takes LOCK_TO_HOLD if there is anything
// to do.
MUST_USE status held_mounts_tend(const held_mounts *self, held_mount *item);
// With LOCK_TO_HOLD: makes the mount agree with the copy, after that was made or removed.
MUST_USE status held_mounts_settle(const held_mounts *self, held_mount *item);
