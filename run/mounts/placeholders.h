// Only what exists can be mounted on, so a path that must not be created gets a placeholder for the run.
//
// Removing one would undo its mount in every other run. So each run holds a shared lock on it, and the last
// to leave removes it. A placeholder is recognized by its mode, so the next run removes any that a crash of
// the machine left behind.
#pragma once

#include "base/arena.h"
#include "base/os/file.h"

// {0} holds none.
typedef struct {
    arena memory;
    struct placeholder *last;
} placeholders;

// Makes what is missing of the real path `path`, and holds each placeholder along it. `contents` is NULL for
// a folder. STATUS_REFUSED if it is absent and this user could not create it by any means.
MUST_USE status placeholders_hold(placeholders *self, const char *path, const char *contents);
// Whether `path` is, or has just been, a placeholder of another user's run, such as root's in /etc. It may go
// at any moment, and this user cannot make anything in its place.
bool placeholders_may_be_anothers(const char *path);
// Leaves any that the owner has put something in.
void placeholders_release(placeholders *self);
