// Nothing can stop a command from making a git repository in a folder that it can write, and git obeys that
// repository's settings and hooks as soon as the owner's editor or prompt looks there. So they are searched
// for.
#pragma once

#include "run/store/project_store.h"

typedef struct {
    const project_store *store;
    const text_list *folders; // real: all that the command can write
    const text_list *guarded; // real: settings and hooks that it cannot change
} repository_search;

// Before a run: if these folders have never been searched, takes what is in them as the owner's.
MUST_USE status new_repositories_begin(const repository_search *self);
// Adds a line for each setting, hook or pointer that could run a program and that no earlier search found.
MUST_USE status new_repositories_find(const repository_search *self, text_list *out);
