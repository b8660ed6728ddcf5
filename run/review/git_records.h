// Tells git's own records among the changes from the files that it obeys. A repository's records are applied
// together or not at all.
//
// The owner's objects are never replaced or removed, unless the whole repository is. So whatever the command
// has pruned or forged, each commit of the owner's stays whole. Nor are git's caches of objects taken, since
// nothing checks them.
#pragma once

#include "run/review/review_changes.h"

// Sets each change's role and repository.
MUST_USE status git_records_classify(const review *held, review_changes *found);
// Adds the git folder of each repository whose records have a chosen change.
MUST_USE status git_records_list_repositories(const review_changes *found, text_list *out);
bool git_record_is_of(const review_change *item, const char *repository);
// Git must not be given such a repository: it could wait on a pipe, or follow a link.
bool git_records_are_odd(const review_changes *found, const char *repository);
// Whether the owner's version simply stays, if both sides have changed it.
bool git_record_yields(const char *path, git_role role);
// Whether each side has that repository.
bool git_records_owner_has(const review *held, const char *repository);
bool git_records_command_has(const review *held, const review_changes *found, const char *repository);
