// An overlay in a user namespace refuses to rename a folder that its lower layer has a part in. So before
// such a rename goes on, the folder is rebuilt in its place, wholly on the command's side:
//
//     1. A draft beside it gets its folders, and a hard link to each of its files, which copies that file up.
//     2. The folder is removed, and the draft takes its name.
//
// A note in the store says how far that has come, so that a kill loses nothing.
#pragma once

#include "run/review/review.h"

// `above` is the folder around it, as the command has that mounted. If this fails, the folder is as it was.
MUST_USE status folder_move_prepare(const review *held, int above, const char *path);
// When no run is open: finishes or reverses each one that was cut short.
MUST_USE status folder_move_recover(const review *held);
