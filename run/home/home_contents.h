// What commands have written to a project's private home.
#pragma once

#include "run/mounts/mounts.h"
#include "run/store/project_store.h"

enum { HOME_LISTED_MAX = 1000 };

// Each of these adds up to that many absolute paths, as a command sees them, and passes over the caches.
// What was written or removed from this moment on. A tool's own folder stands for all within it.
MUST_USE status home_contents_list(const project_store *store, struct timespec since, text_list *out);
// The owner's files that have changed from this moment on, and that the private home has its own version of.
// With a `table`, only those that its run would otherwise see.
MUST_USE status home_contents_list_masked(const project_store *store, const mounts *table,
                                          struct timespec since, text_list *out);
// The command's folders that one of the owner's has come to cover. These are paths in the store.
MUST_USE status home_contents_list_covered(const project_store *store, struct timespec since, text_list *out);

// On disk, caches included.
MUST_USE status home_contents_measure(const project_store *store, uint64_t *bytes);
// These need LOCK_TO_START, and no run may be open. STATUS_NOT_FOUND if the private home has nothing at that
// absolute path.
MUST_USE status home_contents_remove(const project_store *store, const char *path);
MUST_USE status home_contents_remove_all(const project_store *store);
