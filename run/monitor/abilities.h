// Finds out, by trying, whether this machine can hold paths and make a private home.
#pragma once

#include "run/store/project_store.h"

// Each is why it cannot be done, or "".
typedef struct {
    char no_monitor[STATUS_MESSAGE_MAX], no_layers[STATUS_MESSAGE_MAX];
} abilities;

// The process that has tried them is still clearing up: reap `child`, after a failure too.
MUST_USE status abilities_find(const project_store *store, abilities *out, pid_t *child);
// Tells the owner what is missing, and what holds instead.
void abilities_report(const abilities *self);
