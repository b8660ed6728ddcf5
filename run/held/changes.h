// The changes that a project's commands have made to held paths, file by file, and what the owner does with
// them.
#pragma once

#include "base/arena.h"
#include "run/held/held_store.h"
#include "run/held/shown.h"

typedef enum { CHANGE_ADDED, CHANGE_CHANGED, CHANGE_REMOVED } change_kind;

typedef struct {
    const held_path *held;
    const char *within; // that
    const char *path;   // real
    change_kind kind;
    bool conflicts; // the owner has changed the same file
} change;

// Start from CHANGES_NONE.
typedef struct {
    change *items; // in order of path
    size_t count;
    held_paths held;
    arena memory;
    int lock;
} changes;

#define CHANGES_NONE ((changes){.lock = -1})

// Holds LOCK_TO_HOLD until it is freed, which stalls a run that touches a held path. So never wait for the
// owner meanwhile.
MUST_USE status changes_load(const project_store *store, changes *out);
void changes_free(changes *self);

const char *change_kind_name(change_kind kind);

// Takes the command's version as it is now, and remembers that the owner was shown it.
// Appends what there is to show of the contents to `out`,
// unless that is NULL.
MUST_USE status change_show(const change *self, showing how, buffer *out);
// STATUS_REFUSED if it conflicts or is not as it was last shown.
MUST_USE status change_check(const change *self);
// Checks that again, and then changes nothing if it fails.
MUST_USE status change_apply(const change *self);
MUST_USE status change_discard(const change *self);
