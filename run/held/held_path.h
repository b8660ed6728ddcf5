// One held path. It has three versions:
//
//     real   what the owner's tools see
//     copy   what the command sees, and changes
//     base   what `real` was when `copy` last agreed with it
//
// So a change is where the copy differs from the base, and it conflicts where the real file does too.
// Hold LOCK_TO_HOLD around all that changes one.
#pragma once

#include "run/held/held_kind.h"
#include "run/store/project_store.h"

typedef enum { VERSION_REAL, VERSION_COPY, VERSION_BASE } held_version;

// {0} is none.
typedef struct {
    const project_store *store;
    store_key key;
    char *path; // real
    held_kind kind;
    text_list skipped; // within it: hidden, masked or live, and so in neither the copy nor the base
} held_path;

MUST_USE status held_path_init(const project_store *store, const char *path, held_kind kind,
                               const text_list *skipped, held_path *out);
// Makes its place in the store, if it has none.
MUST_USE status held_path_save(held_path *self);
// One that the store has.
MUST_USE status held_path_load(const project_store *store, const char *key, held_path *out);
void held_path_free(held_path *self);

// `within` is "" for the top, or starts with a slash.
tree_path held_path_at(const held_path *self, held_version version, const char *within);
// The owner's version: a parked file counts as there, and a placeholder file as absent.
tree_path held_path_find_owners(const held_path *self, const char *within);
// A file of its own in the store.
tree_path held_path_note(const held_path *self, const char *name);
bool held_path_has_note(const held_path *self, const char *name);
// Adds each path within either version, sorted, so that a folder comes before what is in it.
MUST_USE status held_path_list(const held_path *self, held_version one, held_version other, text_list *out);
// Whether the command has added, changed or removed a file or link there. A folder is no change in itself.
bool held_path_is_changed(const held_path *self, const char *within);
MUST_USE status held_path_has_changes(const held_path *self, bool *out);
// Whether the owner has changed it since the command's copy was made.
bool held_path_is_stale(const held_path *self, const char *within);
// Brings the owner's changes into the copy, wherever the command has made none. *moved says whether there
// were any.
MUST_USE status held_path_follow(const held_path *self, bool *moved);

// A mount needs something real to cover, and whatever is real shows inside. So while a run is open, a path
// that the command has made gets an empty placeholder, and a file that it has removed is parked in the store.
MUST_USE status held_path_make_mountable(const held_path *self);
MUST_USE status held_path_park(const held_path *self);
// Whether the real version is a placeholder with nothing in it.
bool held_path_is_only_a_placeholder(const held_path *self);
// Undoes both. Nothing may be mounted on it.
MUST_USE status held_path_restore(const held_path *self);
// A number that changes when the real version does.
uint64_t held_path_stamp(const held_path *self);
