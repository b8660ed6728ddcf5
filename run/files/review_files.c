// Under review, the project is one layer, which takes every write that the command makes in it.
#include "run/files/file_survey.h"

#include <unistd.h>

bool survey_is_reviewed(const file_survey *self, const char *path) {
    for (size_t i = 0; i < self->reviewed.count; i++)
        if (path_is_within(path, self->reviewed.items[i]))
            return true;
    return false;
}

static status check_folder(const file_survey *self, const char *path, const char *state) {
    const mount_entry *found = mounts_find(&self->mounts, path),
                      *around = mounts_find(&self->mounts, file_path_parent(path).text);
    while (around->role == MOUNT_ANCHOR)
        around = mounts_find_around(&self->mounts, around);
    struct stat about;
    if (mount_get_view(found) != VIEW_WRITABLE || stat(path, &about) < 0)
        return failure(STATUS_INVALID, "the command could not write it; `stile explain` says why");
    if (mount_get_view(around) == VIEW_WRITABLE)
        return failure(
            STATUS_INVALID,
            "the command could replace it whole, since %s is writable; write less than that folder",
            around->path);
    if (path_is_within(state, path))
        return failure(STATUS_INVALID, "stile's state lies within it; move STILE_HOME out");
    // An overlay in a user namespace can copy no file of another user or group.
    if (about.st_uid != geteuid() || about.st_gid != getegid())
        return failure(STATUS_INVALID,
                       "it is not of your user and first group; start stile as its owner, and for the group "
                       "use `sg GROUP` or `chgrp -R`");
    return STATUS_OK;
}

// A mount that would open an existing path which is writable anyway is left out, since to rename from one
// mount to another fails.
static bool is_needless(const file_survey *self, const mount_entry *item) {
    return survey_is_reviewed(self, item->path) && !text_list_has(&self->reviewed, item->path) &&
           item->kind != PATH_ABSENT && mount_get_view(item) == VIEW_WRITABLE &&
           mount_get_view(mounts_find_around(&self->mounts, item)) == VIEW_WRITABLE;
}

status survey_review(file_survey *self, const home *where) {
    mounts *table = &self->mounts;
    CLEANUP(path_walk_free) path_walk state = {0};
    TRY(path_walk_follow(where->state.text, &state));
    for (size_t i = 0; i < self->reviewed.count; i++)
        if (check_folder(self, self->reviewed.items[i], state.real.text))
            return failure(STATUS_INVALID, "changes to %s cannot be held for review: %s",
                           self->reviewed.items[i], status_message());
    size_t kept = table->count;
    for (size_t i = table->count; i--;) {
        mount_entry *item = &table->items[i];
        item->is_reviewed = text_list_has(&self->reviewed, item->path);
        if (is_needless(self, item))
            *item = table->items[--kept];
        // The layer has the empty places, so that the project needs no placeholder.
        else if (item->if_absent && survey_is_reviewed(self, item->path))
            mount_settle_absence(item);
    }
    table->count = kept;
    return mounts_resettle(table);
}
