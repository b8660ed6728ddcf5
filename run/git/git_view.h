// Asks git about one side of a review. The repository's settings and attributes are covered with stile's, so
// git obeys nothing that a command has written.
#pragma once

#include "run/review/review.h"

typedef struct {
    const project_store *store;
    const review *commands; // to see the command's side, or NULL for the owner's
    const char *repository; // its git folder
    const char *checkout;   // the folder in that with the index and HEAD, or NULL if it is the same
    slice index;            // to stand in place of its own, or nothing
} git_view;

// `words` each have a NUL after them. Appends what git prints.
MUST_USE status git_view_ask(const git_view *self, slice words, slice input, buffer *out);
// Whether all is there that the index needs, and what `words` and `input` name to `git rev-list`.
MUST_USE status git_view_check_whole(const git_view *self, slice words, slice input);
// Whether each object on the command's side has the contents that its name stands for.
MUST_USE status git_view_check_objects(const git_view *self);
// `paths` are within the project, start with "./", and each have a NUL after them. Appends those that git
// would ignore once all is applied.
MUST_USE status git_view_find_ignored(const review *held, slice paths, buffer *out);
// Appends each path in the owner's index, from the project's root, with a NUL after it.
MUST_USE status git_view_list_tracked(const review *held, buffer *out);
