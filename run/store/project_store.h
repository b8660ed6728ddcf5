// What a project keeps between runs, in a folder among stile's state: its private home, its held changes, and
// what an undo would put back. docs/reference/formats.md has the layout.
#pragma once

#include "base/os/home.h"
#include "base/os/tree_path.h"
#include "base/text_list.h"

// Start from PROJECT_STORE_NONE.
typedef struct {
    file_path path; // real
    int folder;
    int host; // the root, as this process saw it when it opened the store
} project_store;

#define PROJECT_STORE_NONE ((project_store){.folder = -1, .host = -1})

// STATUS_NOT_FOUND, with `path` filled, if there is none and it is not to be made.
MUST_USE status project_store_open(const home *where, bool makes, project_store *out);
// The same for any project, by the name of its folder.
MUST_USE status project_store_open_named(const home *where, slice name, bool makes, project_store *out);
void project_store_close(project_store *self);

// Whoever needs several takes them in this order.
typedef enum {
    LOCK_TO_START,  // while a run mounts or clears up, and while the private home is emptied
    LOCK_TO_REVIEW, // while what is under review, or kept for undo, is read or changed
    LOCK_TO_HOLD,   // while held paths are changed
    LOCK_WHILE_RUN, // shared by the runs
} store_lock;

// Waits for it. Closing the descriptor releases it.
MUST_USE status project_store_lock(const project_store *self, store_lock which, int *descriptor);
// Whether a run is open. The answer lasts while LOCK_TO_START is held.
bool project_store_is_in_use(const project_store *self);

// The name of the folder that is kept for a path.
typedef struct {
    char text[25];
} store_key;

store_key store_key_of(const char *path);
// Adds the key of each folder in a section, such as /held.
MUST_USE status project_store_list(const project_store *self, const char *section, text_list *out);

// A mark is a file that stands for a moment, by the clock that stamps files.
MUST_USE status project_store_set_mark(const project_store *self, const char *name, struct timespec moment);
// The present, if the mark has never been set.
struct timespec project_store_get_mark(const project_store *self, const char *name);
struct timespec store_time_now(void);
bool store_time_is_from(struct timespec time, struct timespec moment);
