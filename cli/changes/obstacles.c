#include "cli/changes/obstacles.h"

#include "base/os/path_walk.h"
#include "base/os/terminal.h"
#include "cli/changes/names.h"
#include "run/git/git_merge.h"
#include "run/review/git_records.h"
#include "run/review/ledger.h"
#include "run/undo/file_swap.h"

#define HOW_TO_MERGE                                                                                         \
    "your git has changed it too, as a commit, a switch of branch or staging does. Commit the files that "   \
    "were applied, and `git merge` can take the command's commits, which `stile changes` names. Then "       \
    "discard git's records"

static const char by_another[] = "another change is in its way";

static void report(const selection *chosen, const char *path, const char *cause, size_t *failed) {
    terminal_notice("%s was not applied: %s", name_in_project(chosen->home, path), cause);
    ++*failed;
}

// The change that makes the folder around it, or NULL if that is there already.
static review_change *find_new_folder(const review_changes *found, const review_change *item) {
    review_change *above = review_changes_get(found, file_path_parent(item->path).text);
    return item->after && above && !S_ISDIR(above->before) ? above : NULL;
}

// All else in its git folder waits too: the state of a rebase, say, means nothing without the records.
static void block_records(review_changes *found, const char *repository, bool takes_objects) {
    for (review_change *each = found->items; each < found->items + found->count; each++)
        if (each->role && strcmp(each->repository, repository) == 0 &&
            !(takes_objects && each->role == GIT_OBJECT))
            each->obstacle = by_another;
}

// If the owner has worked there too, the command's objects are still taken, so that its commits can be
// merged.
static void check_repository(selection *chosen, const char *repository, size_t *failed) {
    review_changes *found = &chosen->reviewed;
    const review_change *blocked = NULL;
    bool has_only_conflicts = true;
    for (const review_change *each = found->items; each < found->items + found->count; each++) {
        if (!git_record_is_of(each, repository) || !each->obstacle)
            continue;
        blocked =
            blocked && (blocked->conflicts || !each->conflicts) && each->role != GIT_POINTER ? blocked : each;
        has_only_conflicts &= each->conflicts;
    }
    bool is_sound = has_only_conflicts && !git_merge_check(&chosen->review, found, repository);
    if (has_only_conflicts && !is_sound)
        report(chosen, repository, status_message(), failed);
    else if (blocked && has_only_conflicts)
        report(chosen, blocked->path,
               review_changes_get(found, tree_path_format(-1, "%s/refs/stash", repository).path.text)
                   ? HOW_TO_MERGE ". Before that, keep the command's stash with `git stash store ID`"
                   : HOW_TO_MERGE,
               failed);
    else if (blocked)
        report(chosen, repository, blocked->obstacle, failed);
    if (blocked || !is_sound)
        block_records(found, repository, is_sound);
}

static bool has_any_left_within(const review_changes *found, const review_change *folder) {
    for (const review_change *each = folder + 1;
         each < found->items + found->count && path_is_within(each->path, folder->path); each++)
        if (!each->is_chosen || each->obstacle)
            return true;
    return false;
}

status obstacles_find(selection *chosen, const mounts *table, size_t *failed) {
    review_changes *found = &chosen->reviewed;
    CLEANUP(text_list_free) text_list repositories = {0};
    TRY(git_records_list_repositories(found, &repositories));
    for (size_t i = found->count; i--;) {
        review_change *item = &found->items[i],
                      *above = item->is_chosen ? find_new_folder(found, item) : NULL;
        if (above)
            above->is_chosen = true;
    }
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        if (!item->is_chosen)
            continue;
        item->obstacle =
            strcmp(file_path_name(item->path), SWAP_DRAFT) == 0
                ? "stile uses that name for its own drafts; discard it"
            : item->role != GIT_WATCHED && mount_get_view(mounts_find(table, item->path)) != VIEW_WRITABLE
                ? "the rules now keep it hidden or read-only; discard the change"
                : ledger_check(&chosen->review, item);
        if (item->obstacle && (item->role <= GIT_OBEYED || !text_list_has(&repositories, item->repository)))
            report(chosen, item->path, item->obstacle, failed);
    }
    for (size_t i = 0; i < repositories.count; i++)
        check_repository(chosen, repositories.items[i], failed);
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i],
                      *above = item->is_chosen ? find_new_folder(found, item) : NULL;
        if (above && above->obstacle)
            item->obstacle = by_another;
    }
    for (size_t i = found->count; i--;) {
        review_change *item = &found->items[i];
        if (!item->is_chosen || item->obstacle || !S_ISDIR(item->before) || S_ISDIR(item->after) ||
            !has_any_left_within(found, item))
            continue;
        item->obstacle = by_another;
        if (item->after || !*failed)
            report(chosen, item->path, "something in your folder of that name stays", failed);
    }
    return STATUS_OK;
}
