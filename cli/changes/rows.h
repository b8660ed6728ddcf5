// The chosen changes as the owner reads them. What could run later, or is easily missed, comes first, and
// what nobody would read is folded.
#pragma once

#include "cli/changes/selection.h"

// In the order of the listing.
typedef enum {
    ROW_OBEYED,
    ROW_EXECUTABLE,
    ROW_LINK,
    ROW_SPECIAL,
    ROW_IGNORED,
    ROW_REMOVED,
    ROW_REPOSITORY,
    ROW_ORDINARY,
    ROW_FOLDED,
} row_kind;

typedef struct {
    const char *path; // real
    row_kind kind;
    change_kind change;
    bool is_folder, conflicts;
    bool is_blocked; // something in it has an obstacle
    // One of these is set for a single file. Otherwise the row stands for many.
    const change *held;
    review_change *reviewed;
    size_t files, removed, runnable; // in a folded folder. The last are the new executables and links.
    size_t number;                   // that its changes have as their `row`
} row;

// {0} has none.
typedef struct {
    row *items;
    size_t count;
    arena memory;
} rows;

// A folder is not folded if the selection names it, or without `folds`.
MUST_USE status rows_make(selection *chosen, bool folds, rows *out);
// One word, for a program. NULL for an ordinary row.
const char *row_kind_name(row_kind kind);
void rows_free(rows *self);
