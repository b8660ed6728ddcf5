// Visits and removes trees of files that an agent may be changing meanwhile. No link is ever followed.
#pragma once

#include "base/os/file.h"

#include <dirent.h>
#include <sys/stat.h>

typedef struct {
    int folder;
    const char *name;   // within `folder`
    const char *path;   // from the top, with a slash before each name; "" for the top itself
    unsigned char type; // as in a dirent. A folder that cannot be entered comes a second time, as DT_UNKNOWN.
} tree_entry;

// STATUS_WAITING passes over what is in a folder. Any other failure ends the walk.
typedef status tree_visitor(void *context, const tree_entry *entry);

// Visits `name` in `folder`, if it exists, and then all within it.
MUST_USE status tree_walk(int folder, const char *name, tree_visitor *visit, void *context);
// Gives the owner back the right to read a file, or to use a folder, which an agent may have taken away.
// False if the entry has gone.
bool tree_entry_unlock(const tree_entry *self, struct stat *about);
// Removes `name` in `folder`, if it exists, whatever its depth and modes.
MUST_USE status tree_remove(int folder, const char *name);

// One folder, for a walk of another shape. NULL, with errno set, if it cannot be listed.
DIR *listing_open(int folder, const char *name);
// Passes over "." and "..". NULL at the end.
const struct dirent *listing_next(DIR *listing);
void listing_close(DIR *listing);
DEFINE_OWNED(DIR, listing_close)
