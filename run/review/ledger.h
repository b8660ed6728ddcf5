// Remembers two things of each change: the owner's version that it was made against, and which version of it
// the owner has been shown.
//
// No copy is taken as a run starts. So a path's base is the owner's file as it is when the change is first
// found, if that file is older than the review's mark. If it is newer, the command may never have seen it,
// and the change conflicts for good.
#pragma once

#include "run/held/sample.h"
#include "run/review/review_changes.h"

// Fills in each change's base, whether it conflicts, and how it was shown.
MUST_USE status ledger_read(const review *held, review_changes *found);
// Forgets every other path.
MUST_USE status ledger_write(const review *held, const review_changes *found);

// Once its contents have been shown, to show its name again does not count. `text` may be NULL.
void ledger_mark_shown(review_change *item, showing how, const sample *text);
bool ledger_is_outdated(const review *held, const review_change *item);
// Why it cannot be applied as the owner knows it, or NULL.
const char *ledger_check(const review *held, const review_change *item);
