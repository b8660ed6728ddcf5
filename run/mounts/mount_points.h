// bubblewrap follows links, and makes what is missing wherever they lead. In the private home and in a held
// folder, an earlier command may have left anything where a mount must go.
#pragma once

#include "base/os/tree_path.h"

// Makes `where` a folder or a file, and each step to it a folder. What is in the way is renamed and never
// followed, with a notice on the descriptor `notices` that calls it by `top` and its path.
MUST_USE status mount_point_make(const tree_path *where, bool is_folder, const char *top, int notices);
