// Resolves a path as the kernel would, and reports each turn on the way: an agent may have planted a link,
// or may be about to replace one.
#pragma once

#include "base/os/file.h"
#include "base/text_list.h"

typedef enum {
    PATH_ABSENT,
    PATH_BARRED, // behind a folder that the command can neither enter nor unlock
    PATH_FOLDER,
    PATH_SOCKET,
    PATH_FILE,
} path_kind;

typedef struct {
    const char *path; // real
    const char *text;
} path_link;

typedef struct {
    file_path real; // with no link, "." or "..", whether or not it exists
    path_kind kind;
    path_link *links; // that were followed
    size_t link_count;
    text_list folders; // each that was left by a link or by ".."
    arena memory;
} path_walk;

// `path` is absolute. Free `out` after a failure too.
MUST_USE status path_walk_follow(const char *path, path_walk *out);
// The same for one of a series, in which nothing moves: it does not examine again the folders that lead to
// `passed`. That is empty at first, and each walk leaves there a folder that it has gone through.
MUST_USE status path_walk_follow_near(file_path *passed, const char *path, path_walk *out);
// Fails with STATUS_INVALID, and tells the owner to name the end of the walk in place of this link on it.
MUST_USE status path_walk_refuse_link(const path_walk *self, const char *link);
void path_walk_free(path_walk *self);

// Whether `path` is `folder` or lies under it. Both are real.
bool path_is_within(const char *path, const char *folder);
// Whether this user can replace what is at `path`, if only after a chmod of its folder.
bool path_is_replaceable(const char *path);
// As strcmp, but all that is within a folder comes straight after it.
int path_compare(const char *one, const char *other);
