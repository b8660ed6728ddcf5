// Which project a folder is in, and which repository that project belongs to.
#pragma once

#include "base/os/file.h"

// The checkout around `directory`, or else that directory.
MUST_USE status project_find(const char *directory, file_path *out);
// The path in the text of a `.git`, `commondir` or `gitdir` file, as git reads it. Empty if there is none.
slice project_read_pointer(const char *name, slice text);
// For a linked worktree: the git folder that it shares with its repository, as a real path. An agent can
// write any `.git` file, so this is false unless that repository's own record of the worktree points back to
// `project`.
bool project_find_shared_git(const char *project, file_path *out);
