// The steps of one apply, and the files that they replace. It is on disk before the first step is taken, so
// the same record serves `stile undo`, and takes back an apply that a kill or a full disk has cut short.
//
// Its folder's name is its state, and each change of state is one rename:
//
//     draft -> applying -> applied -> last -> undoing
//
// All of this needs LOCK_TO_REVIEW.
#pragma once

#include "base/os/tree_path.h"
#include "run/store/project_store.h"
#include "run/undo/file_state.h"

enum { UNDO_DAYS = 14, UNDO_GIB_MAX = 2 };

typedef struct {
    const char *path; // real
    file_state before, after;
    uint32_t number; // of the kept file
    // For the caller to keep: what it is to git, that repository or "", and a digest of an index's entries or
    // of a ref's packed value.
    uint8_t role;
    const char *repository;
    uint64_t entries;
    // These are not saved.
    bool is_left;         // the caller wants it left as it is
    const char *obstacle; // why it was not taken back, or NULL
} journal_step;

// {0} is none.
typedef struct {
    const project_store *store;
    store_key key;
    const char *state;
    struct timespec began;
    journal_step *steps;
    size_t count;
    arena memory;
} journal;

MUST_USE status journal_begin(const project_store *store, const char *project, journal *out);
// Copies its texts. `kept` is where the `before` version is now, or NULL if the step changes nothing.
MUST_USE status journal_add(journal *self, journal_step step, const tree_path *kept);
// Once all steps are added, and before any is taken.
MUST_USE status journal_start(journal *self);
// Gives the path its `after` version, from `source`. STATUS_REFUSED if it is no longer the `before` version.
MUST_USE status journal_take(const journal *self, const journal_step *step, const tree_path *source);
// Once all are taken. It then replaces the project's last.
MUST_USE status journal_commit(journal *self);
// After a step was altered.
MUST_USE status journal_save(const journal *self);
MUST_USE status journal_remove(const journal *self);

bool journal_exists(const project_store *store, const char *project);
// The one that was cut short, for journal_reverse, or else STATUS_NOT_FOUND. Also removes one that is too
// old.
MUST_USE status journal_open_unfinished(const project_store *store, const char *project, journal *out);
// STATUS_NOT_FOUND if there is nothing to undo.
MUST_USE status journal_open_last(const project_store *store, const char *project, journal *out);
// Its `before` version.
tree_path journal_find_kept(const journal *self, const journal_step *step);
// Whether the path is as the step found it or left it.
bool journal_step_is_untouched(const journal *self, const journal_step *step);
// Takes back each step that is untouched. Those with an obstacle stay on disk as the project's last. After a
// failure it is still unfinished.
MUST_USE status journal_reverse(journal *self);
void journal_free(journal *self);
