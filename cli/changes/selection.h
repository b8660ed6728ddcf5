// The held changes that a command line names, and how they are shown.
#pragma once

#include "base/os/home.h"
#include "run/held/changes.h"

// Start from SELECTION_NONE.
typedef struct {
    const home *home;
    project_store store;
    changes held;
} selection;

#define SELECTION_NONE ((selection){.store = PROJECT_STORE_NONE, .held = CHANGES_NONE})

// All changes if `paths` is empty, and else those at or under one. It ends with NULL. A path with none is an
// error.
MUST_USE status selection_open(const home *where, char *const *paths, selection *out);
void selection_close(selection *self);

// From the project's root, or whole if it lies elsewhere.
const char *change_get_name(const home *where, const change *item);
// Each of these appends whole lines, escaped for a terminal.
MUST_USE status changes_list(const home *where, const changes *held, size_t most, buffer *out);
MUST_USE status changes_describe(const home *where, const changes *held, buffer *out);
// Removals go first, so that a folder can take a file's place. Goes on after a failure, which it prints, and
// counts in *failed.
MUST_USE status changes_apply(const home *where, const changes *held, buffer *out, size_t *failed);
