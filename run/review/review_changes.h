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
    const char *path;      // real
    mode_t before, after;  // on the owner's side and on the command's, or 0
    uint64_t stamp;        // of the command's version
    uint64_t owners_stamp; // of the owner's, or 0 for a folder or nothing
    bool is_recent;        // the owner has changed it since the review's mark
    bool is_unread;        // what is within it could not be listed
    // From the ledger.
    bool is_known, has_base, conflicts;
    bool was_a_folder; // on the command's side, when the ledger was written
    file_state base;
    uint64_t shown_stamp; // or 0
    showing shown;
    uint64_t entries; // a digest of those in the base of an index, or 0
    // From git_records.h and git_watch.h.
    git_role role;
    const char *repository; // the git folder that it is in, or NULL
    bool is_odd;            // a record that git could not read: a link, a pipe or the like
    bool is_ref;            // so its value is what counts, wherever git keeps it
    bool moves_head;        // of an index: the command has also changed what HEAD leads to
    file_state packed;      // of a ref that the owner has only among the packed refs
    // For whoever shows or applies it.
    bool is_chosen;
    size_t row;           // of a listing, or SIZE_MAX
    const char *obstacle; // to applying it, or NULL
} review_change;

// {0} has none.
typedef struct {
    review_change *items; // by path_compare
    size_t count;
    text_list folders; // that the command has worked in, and has not changed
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
