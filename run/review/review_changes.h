// What differs between the two sides of a review, file by file and folder by folder. To find it takes time in
// proportion to what the command has touched, whatever the size of the project.
#pragma once

#include "run/held/shown.h"
#include "run/review/review.h"
#include "run/undo/file_state.h"

// What a path is to git. git_records.h says which is which.
typedef enum {
    GIT_NONE,
    GIT_OBEYED,  // a setting, a hook, or anything that is not known to be one of the following
    GIT_OBJECT,  // a new one
    GIT_POINTER, // a ref, or HEAD
    GIT_INDEX,
    GIT_SCRATCH, // a log, a message or a folder. Where both sides have changed one, the owner's stays.
    GIT_WATCHED, // no change: something of the owner's that a change to the records depends on
    GIT_DROPPED, // never applied
} git_role;

typedef struct {
    const char *path;     // real
    mode_t before, after; // on the owner's side and on the command's, or 0
    uint64_t stamp;       // of the command's version
    bool is_recent;       // the owner has changed it since the review's mark
    bool is_unread;       // what is within it could not be listed
    // From the ledger.
    bool has_base, conflicts;
    file_state base;
    uint64_t shown_stamp; // or 0
    showing shown;
    // From git_records.h.
    git_role role;
    const char *repository; // the git folder that it is in, or NULL
    // For whoever shows or applies it.
    bool is_chosen;
    size_t row;           // of a listing, or SIZE_MAX
    const char *obstacle; // to applying it, or NULL
} review_change;

// {0} has none.
typedef struct {
    review_change *items; // by path_compare
    size_t count;
    arena memory;
} review_changes;

// With `tidies`, for which no run may be open, it also drops from the command's side all that is no change,
// so that what the owner does to those files later shows through.
MUST_USE status review_changes_find(const review *held, bool tidies, review_changes *out);
// Copies the path.
MUST_USE status review_changes_add(review_changes *self, review_change item);
void review_changes_sort(review_changes *self);
// NULL if there is none at that path.
review_change *review_changes_get(const review_changes *self, const char *path);
// The first that is not within this one, or the end.
review_change *review_changes_skip(const review_changes *self, const review_change *item);
void review_changes_free(review_changes *self);

// The mode that the owner's file would get.
mode_t review_mode_of(const struct stat *commands);
