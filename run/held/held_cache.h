// Keeps the copies of git's settings and hooks from one run to the next, for as long as neither a copy nor
// its real version is touched. A run then only mounts them, which matters with a thousand submodules.
//
// An entry is a held path's folder, under `cached` in place of `held`. To take it out is one rename, so the
// command's mounts and open files stay good. Hold LOCK_TO_HOLD around all that changes one.
#pragma once

#include "run/held/held_path.h"

#define HELD_CACHE_FOLDER "/cached"

// Whether it is of a kind that is cached.
bool held_cache_suits(const held_path *item);
// Makes the copy and the base of one that the store does not have, in the cache. False if that cannot be
// done: the store may then have it among the held paths.
bool held_cache_add(held_path *item);
// Returns once a write to a copy that was added before `moment` would change its time.
void held_cache_await_tick(struct timespec moment);
// Whether the cache has it, with both versions untouched.
bool held_cache_is_current(const held_path *item);
tree_path held_cache_get_copy(const held_path *item);
// Notes that a run has mounted the entries with these keys, one after another in `keys`. There may be none.
MUST_USE status held_cache_open(const project_store *store, slice keys);
// When no run is open: forgets that.
MUST_USE status held_cache_close(const project_store *store);

// Moves it among the held paths, if the cache has it.
MUST_USE status held_cache_take_out(const project_store *store, const char *key);
// Does so with each that has been touched, if a run has begun since held_cache_close.
MUST_USE status held_cache_take_out_touched(const project_store *store);
