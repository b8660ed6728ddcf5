#include "run/git/git_undo.h"

#include "base/table.h"
#include "run/git/git_merge.h"
#include "run/review/git_records.h"
#include "run/undo/file_swap.h"

#include <fcntl.h>

typedef struct {
    const journal *last;
    const char *repository;
    table steps; // by path
} inquiry;

static status refuse_news(void *context, const tree_entry *entry) {
    const inquiry *self = context;
    struct stat about;
    if (entry->type == DT_DIR)
        return slice_list_has(SLICE("/objects,/lfs"), slice_of(entry->path)) ? STATUS_WAITING : STATUS_OK;
    tree_path file = tree_path_format(-1, "%s%s", self->repository, entry->path);
    const journal_step *step = table_get(&self->steps, slice_of(file.path.text));
    bool is_news = step ? !journal_step_is_untouched(self->last, step)
                        : strcmp(entry->name, SWAP_DRAFT) != 0 &&
                              fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
                              store_time_is_from(about.st_ctim, self->last->began);
    return is_news ? STATUS_REFUSED : STATUS_OK;
}

static bool is_of(const journal_step *step, const char *repository) {
    return strcmp(step->repository, repository) == 0;
}

// An index that git has only refreshed counts as the one that was applied.
static status accept_refreshed(const journal *last, journal_step *index) {
    CLEANUP(buffer_free) buffer now = {0};
    tree_path file = tree_path_format(last->store->host, "%s", index->path);
    return journal_step_is_untouched(last, index) ||
                   git_merge_digest_index(last->store, NULL, index->repository, index->path, &now) ||
                   !slice_is(buffer_view(&now), index->entries)
               ? STATUS_OK
               : file_state_take(&file, &index->after);
}

// Whatever else git has written since, such as a branch or a stash, may need the objects that were added.
static status guard_repository(journal *last, inquiry *asked) {
    bool has_moved = false, is_new = false;
    for (journal_step *step = last->steps; step < last->steps + last->count; step++) {
        if (!is_of(step, asked->repository))
            continue;
        TRY(step->role == GIT_INDEX ? accept_refreshed(last, step) : STATUS_OK);
        is_new |= !step->before.mode && strcmp(step->path + strlen(step->repository), "/HEAD") == 0;
        if (step->role <= GIT_OBJECT || journal_step_is_untouched(last, step))
            continue;
        step->is_left = git_record_yields(step->path, step->role);
        has_moved |= !step->is_left;
    }
    bool has_news = tree_walk(AT_FDCWD, asked->repository, refuse_news, asked) != STATUS_OK;
    for (journal_step *step = last->steps; step < last->steps + last->count; step++) {
        if (!is_of(step, asked->repository))
            continue;
        step->is_left |= has_news && step->role == GIT_OBJECT;
        if (has_moved || (has_news && is_new))
            step->obstacle = "you have committed, staged or switched branches since; use git to take the "
                             "command's commits back";
    }
    return STATUS_OK;
}

static void inquiry_free(inquiry *self) {
    table_free(&self->steps);
}

status git_undo_guard(journal *last) {
    CLEANUP(inquiry_free) inquiry asked = {.last = last};
    CLEANUP(text_list_free) text_list repositories = {0};
    for (journal_step *step = last->steps; step < last->steps + last->count; step++) {
        TRY(step->role ? table_put(&asked.steps, slice_of(step->path), step) : STATUS_OK);
        if (step->role > GIT_OBEYED && !text_list_has(&repositories, step->repository))
            text_list_add(&repositories, slice_of(step->repository));
    }
    for (size_t i = 0; i < repositories.count; i++) {
        asked.repository = repositories.items[i];
        TRY(guard_repository(last, &asked));
    }
    return text_list_status(&repositories);
}
