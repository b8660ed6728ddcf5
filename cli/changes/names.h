// How changed paths are named, to the owner and in the log.
#pragma once

#include "base/os/home.h"
#include "base/text_list.h"

// From the project's root, or whole if it lies elsewhere.
const char *name_in_project(const home *where, const char *path);

// Start with `home` alone.
typedef struct {
    const home *home;
    size_t count;
    text_list first, repositories;
} logged_names;

// A repository's records count as one, and are named by its git folder. `repository` is NULL for any other
// path.
void logged_names_add(logged_names *self, const char *path, const char *repository);
// If there are any. It comes before the work, so that no kill can leave work with no record.
void logged_names_record(const logged_names *self, const char *event, const char *by);
void logged_names_free(logged_names *self);
