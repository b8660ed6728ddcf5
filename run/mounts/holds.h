// The paths whose changes are held, as a plan has them.
#pragma once

#include "base/text_list.h"
#include "run/held/held_kind.h"
#include "run/mounts/mounts.h"

typedef struct {
    const char *path; // real
    held_kind kind;
} hold;

// {0} is empty.
typedef struct {
    arena memory;
    hold *items;
    size_t count;
    text_list granted; // real paths that are absent, and that a `write` line names
    text_list live;    // real paths within those, which are not held even if they are made later
    // Git's record of each worktree, and then that worktree's `.git` file. Once settled, only those where the
    // command cannot write that file.
    text_list worktrees;
} holds;

MUST_USE status holds_add(holds *self, const char *path, held_kind kind);
MUST_USE status holds_add_worktree(holds *self, const char *record, const char *marker);
// Keeps those that the command could otherwise write, and that no other encloses.
void holds_settle(holds *self, const mounts *table);
// The one at or around a real path, or NULL.
const hold *holds_find(const holds *self, const char *path);
// Whether a real folder is the record of a worktree that the command cannot remove. Git would remove the
// record even so, and leave the worktree broken.
bool holds_keep_record(const holds *self, const char *folder);
// Adds the paths within one, from its top: all that its copy must leave out, and those of them that stay
// live.
MUST_USE status holds_list_within(const holds *self, const hold *item, const mounts *table,
                                  text_list *skipped, text_list *live);
void holds_free(holds *self);
