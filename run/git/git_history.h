// The command's commits and refs, against the owner's. Each of these takes the command's side.
#pragma once

#include "run/git/git_view.h"

// Appends whole lines, escaped for a terminal: the new commits, the refs that move, and how many commits no
// ref would lead to any more. With `has_patches`, also what each commit changes.
MUST_USE status git_history_describe(const git_view *commands, bool has_patches, size_t *commits,
                                     buffer *out);
// Appends as much of what git printed as is shown, escaped likewise.
void git_history_put_patches(slice text, buffer *out);
// Whether all that the new commits and the index need is there.
MUST_USE status git_history_check(const git_view *commands);
