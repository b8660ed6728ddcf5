// The owner's refs, as far as a review must read them itself.
#pragma once

#include "base/table.h"
#include "base/text_list.h"
#include "run/undo/file_state.h"

// {0} has read none.
typedef struct {
    file_path repository;
    struct stat about; // of the file
    buffer text;
    table ids; // by a ref's name
} packed_refs;

// `path` is that of a ref's own file. Gives the state that it would have if git had not packed it, or {0}. It
// keeps the last repository's packed refs.
MUST_USE status packed_refs_find(packed_refs *self, int host, const char *repository, const char *path,
                                 file_state *out);
void packed_refs_free(packed_refs *self);

bool git_is_a_ref(const char *repository, const char *path);
// The path of the branch that a HEAD names. False if it names none.
bool git_find_branch(int host, const char *repository, const char *head, file_path *out);
// Adds the path of its own HEAD, and of each worktree's.
MUST_USE status git_list_heads(int host, const char *repository, text_list *out);
