#include "run/review/git_watch.h"

#include "run/review/git_records.h"
#include "run/review/git_refs.h"

typedef struct {
    const review *held;
    const review_changes *found;
    review_changes added;
    text_list repositories; // whose HEADs have been looked at
} watcher;

static void watcher_free(watcher *self) {
    review_changes_free(&self->added);
    text_list_free(&self->repositories);
}

static bool is_changed(const watcher *self, const char *folder, const char *name) {
    return review_changes_get(self->found, tree_path_format(-1, "%s%s", folder, name).path.text) != NULL;
}

static status watch(watcher *self, const char *repository, const char *path) {
    tree_path file = review_owners(self->held, path);
    struct stat about;
    tree_path_examine(&file, &about);
    for (size_t i = 0; i < self->added.count; i++)
        if (strcmp(self->added.items[i].path, path) == 0)
            return STATUS_OK;
    if (is_changed(self, path, "") || S_ISDIR(about.st_mode))
        return STATUS_OK;
    return review_changes_add(
        &self->added,
        (review_change){
            path, about.st_mode, about.st_mode, .owners_stamp = about.st_mode ? file_stamp_of(&about) : 0,
            .is_recent = about.st_mode && store_time_is_from(about.st_ctim, review_get_mark(self->held)),
            .role = GIT_WATCHED, .repository = repository});
}

static status watch_for_index(watcher *self, review_change *index) {
    const char *repository = index->repository;
    int host = self->held->store->host;
    tree_path head = tree_path_format(host, "%s/HEAD", file_path_parent(index->path).text),
              tables = tree_path_format(host, "%s/reftable/tables.list", repository);
    file_path branch;
    bool has_branch = git_find_branch(host, repository, head.path.text, &branch);
    index->moves_head =
        is_changed(self, head.path.text, "") || is_changed(self, tables.path.text, "") ||
        (has_branch && (is_changed(self, branch.text, "") || is_changed(self, repository, "/packed-refs")));
    TRY(watch(self, repository, head.path.text));
    TRY(tree_path_is_leaf(&tables) ? watch(self, repository, tables.path.text) : STATUS_OK);
    return has_branch ? watch(self, repository, branch.text) : STATUS_OK;
}

// Each HEAD that names a branch which the command may have moved or removed.
static status watch_heads(watcher *self, const char *repository) {
    int host = self->held->store->host;
    CLEANUP(text_list_free) text_list heads = {0};
    if (text_list_has(&self->repositories, repository))
        return STATUS_OK;
    text_list_add(&self->repositories, slice_of(repository));
    TRY(git_list_heads(host, repository, &heads));
    for (size_t i = 0; i < heads.count; i++) {
        file_path branch;
        if (git_find_branch(host, repository, heads.items[i], &branch) &&
            (is_changed(self, branch.text, "") || is_changed(self, repository, "/packed-refs")))
            TRY(watch(self, repository, heads.items[i]));
    }
    return text_list_status(&self->repositories);
}

static status look_up_packed(const review *held, review_changes *found) {
    CLEANUP(packed_refs_free) packed_refs packed = {0};
    struct timespec mark = review_get_mark(held);
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        item->is_ref = (item->role == GIT_POINTER || item->role == GIT_WATCHED) &&
                       git_is_a_ref(item->repository, item->path);
        if (!item->is_ref || item->before)
            continue;
        TRY(packed_refs_find(&packed, held->store->host, item->repository, item->path, &item->packed));
        item->is_recent = item->packed.mode && store_time_is_from(packed.about.st_ctim, mark);
    }
    return STATUS_OK;
}

status git_watch_add(const review *held, review_changes *found) {
    CLEANUP(watcher_free) watcher self = {held, .found = found};
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        if (item->role == GIT_INDEX && git_records_owner_has(held, item->repository))
            TRY(watch_for_index(&self, item));
        TRY(item->role == GIT_POINTER ? watch_heads(&self, item->repository) : STATUS_OK);
    }
    for (size_t i = 0; i < self.added.count; i++)
        TRY(review_changes_add(found, self.added.items[i]));
    review_changes_sort(found);
    return look_up_packed(held, found);
}
