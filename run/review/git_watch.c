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

// A branch that has no file of its own is as the packed refs have it.
static bool may_have_moved(const watcher *self, const char *repository, const char *branch) {
    tree_path own = review_owners(self->held, branch);
    return is_changed(self, branch, "") ||
           (!tree_path_is_leaf(&own) && is_changed(self, repository, "/packed-refs"));
}

// For a changed index or HEAD: both go with the commit that was checked out, and with the one that will be.
// An index also belongs to a merge or the like that is under way.
static status watch_checkout(watcher *self, review_change *item) {
    static const char *const states[] = {"/HEAD", "/MERGE_HEAD", "/CHERRY_PICK_HEAD", "/REVERT_HEAD",
                                         "/REBASE_HEAD"};
    const char *repository = item->repository;
    file_path checkout = file_path_parent(item->path), branch;
    tree_path head = tree_path_format(-1, "%s/HEAD", checkout.text),
              tables = tree_path_format(self->held->store->host, "%s/reftable/tables.list", repository);
    item->moves_head = is_changed(self, tables.path.text, "");
    for (size_t i = 0; i < COUNT(states); i++)
        item->moves_head |= is_changed(self, checkout.text, states[i]);
    TRY(watch(self, repository, head.path.text));
    TRY(tree_path_is_leaf(&tables) ? watch(self, repository, tables.path.text) : STATUS_OK);
    const int sides[] = {self->held->store->host, self->held->files};
    for (size_t i = 0; i < COUNT(sides); i++) {
        if (!git_find_branch(sides[i], repository, head.path.text, &branch))
            continue;
        item->moves_head |= may_have_moved(self, repository, branch.text);
        TRY(watch(self, repository, branch.text));
    }
    return STATUS_OK;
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
            may_have_moved(self, repository, branch.text))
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
        // Git rewrites all the packed refs to remove one, but adds to a ref's log only when that ref moves.
        tree_path log = tree_path_format(held->store->host, "%s/logs%s", item->repository,
                                         item->path + strlen(item->repository));
        struct stat about;
        item->is_recent = item->packed.mode && store_time_is_from(packed.about.st_ctim, mark) &&
                          (!tree_path_examine(&log, &about) || store_time_is_from(about.st_ctim, mark));
    }
    return STATUS_OK;
}

status git_watch_add(const review *held, review_changes *found) {
    CLEANUP(watcher_free) watcher self = {held, .found = found};
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        bool is_head = item->role == GIT_POINTER && strcmp(file_path_name(item->path), "HEAD") == 0 &&
                       !git_is_a_ref(item->repository, item->path);
        if ((item->role == GIT_INDEX || is_head) && git_records_owner_has(held, item->repository))
            TRY(watch_checkout(&self, item));
        TRY(item->role == GIT_POINTER ? watch_heads(&self, item->repository) : STATUS_OK);
    }
    for (size_t i = 0; i < self.added.count; i++)
        TRY(review_changes_add(found, self.added.items[i]));
    review_changes_sort(found);
    return look_up_packed(held, found);
}
