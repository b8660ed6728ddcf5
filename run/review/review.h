// What a project's runs under review have left in its store. The command's side is the upper folder of an
// overlay on the project, and the owner's side is the project itself. Nothing keeps a copy of what both
// started from: ledger.h tells whether the owner has changed a file since.
#pragma once

#include "run/store/project_store.h"

// Start from REVIEW_NONE. All that uses one needs LOCK_TO_REVIEW.
typedef struct {
    const project_store *store;
    store_key key;    // of the project, since a repository's worktrees share a store
    text_list tops;   // real: the project, and then its git folder if that lies elsewhere
    text_list obeyed; // real paths within those that the owner's tools obey
    int files;        // the command's side, in which each path lies as it does from the root
} review;

#define REVIEW_NONE ((review){.files = -1})

// STATUS_NOT_FOUND if the project has none.
MUST_USE status review_open(const project_store *store, const char *project, review *out);
// Makes one, or adds these paths to the one that there is.
MUST_USE status review_make(const project_store *store, const text_list *tops, const text_list *obeyed,
                            review *out);
// Adds the path of each project in this store that has one.
MUST_USE status review_list_projects(const project_store *store, text_list *out);
// With all that is held in it, in one step.
MUST_USE status review_remove(review *self);
void review_close(review *self);

// Counts this process as an open run, until the descriptor is closed.
MUST_USE status review_join(const review *self, int *descriptor);
// The command's side must not be changed from outside while this is so.
bool review_is_in_use(const review *self);

// A real path, on each side.
tree_path review_commands(const review *self, const char *path);
tree_path review_owners(const review *self, const char *path);
// A file of its own in the store.
tree_path review_note(const review *self, const char *name);
// The top that a real path is within, or NULL.
const char *review_find_top(const review *self, const char *path);

// The moment up to which the ledger has all that the command had changed.
struct timespec review_get_mark(const review *self);
MUST_USE status review_set_mark(const review *self, struct timespec moment);
