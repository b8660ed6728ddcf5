// The command's side, as overlayfs lays it out. A whiteout stands for a removed file or folder, and an opaque
// folder hides all that is in the owner's folder of that name.
#pragma once

#include "run/review/review.h"

bool upper_is_whiteout(const struct stat *about);
bool upper_is_opaque(int folder);
MUST_USE status upper_make_opaque(int folder);
// Turns an opaque folder into one with a whiteout for each name that it hid. The command sees the same, at
// every step. `owners` may be NULL.
MUST_USE status upper_open_up(int folder, DIR *owners);
// Whether the folder that the command sees at this path is the owner's, wholly or in part.
bool upper_shows_owners_folder(const review *self, const char *path);
// Has the command see the owner's version of a path again, and of all within it.
MUST_USE status upper_discard(const review *self, const char *path);
