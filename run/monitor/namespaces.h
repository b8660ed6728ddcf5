// A project's runs share one user namespace and one mount namespace, around their sandboxes. Two overlays
// must not have one upper folder, so a second run has to use the first one's mounts. And what is mounted here
// later reaches every sandbox.
#pragma once

#include "run/store/project_store.h"

// Start from NAMESPACES_NONE.
typedef struct {
    const project_store *store;
    int starting;    // LOCK_TO_START, until namespaces_admit_others
    int running;     // LOCK_WHILE_RUN
    int door;        // the socket at which other runs ask to join
    uint64_t origin; // the mount namespace that the first run was started in
} namespaces;

#define NAMESPACES_NONE ((namespaces){.starting = -1, .running = -1, .door = -1})

// Moves this process into new ones, with the same user and all capabilities.
MUST_USE status namespaces_make(void);
// Into the project's, which it makes if no run is open.
MUST_USE status namespaces_enter(const project_store *store, namespaces *out);
// For a child: whether the open runs, if there are any, can be joined from here.
MUST_USE status namespaces_try_joining(const project_store *store);
// Once all is mounted.
MUST_USE status namespaces_admit_others(namespaces *self);
// When `door` is readable.
void namespaces_answer(const namespaces *self);
// Takes LOCK_TO_START, and tells whether this was the last run.
bool namespaces_leave(namespaces *self);
void namespaces_close(namespaces *self);
