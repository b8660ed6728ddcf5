#include "run/git/git_merge.h"

#include "run/git/git_history.h"
#include "run/git/git_index.h"
#include "run/git/git_view.h"
#include "run/review/git_records.h"
#include "run/review/ledger.h"

// `git status` alone rewrites an index. With no base to compare, the owner's counts as changed if it has
// something staged that the command's lacks.
static bool has_really_changed(const review *held, const review_change *index) {
    return index->entries
               ? git_index_digest(held->store, NULL, index->repository, index->path) != index->entries
               : !git_index_has_all_staged(held, index);
}

static bool is_only_refreshed(const review *held, const review_change *index) {
    return index->entries &&
           git_index_digest(held->store, held, index->repository, index->path) == index->entries;
}

// Where the command has only staged, and the owner has staged or committed too, the owner's index stays. If
// the owner has switched branches, any branch that the command has moved may be the one that was checked out.
static void settle_index(const review *held, review_changes *found, review_change *index) {
    bool has_moved = false, has_switched = false, moves_a_branch = false;
    for (const review_change *each = found->items; each < found->items + found->count; each++) {
        if (!git_record_is_of(each, index->repository))
            continue;
        has_moved |= each->role == GIT_WATCHED && each->conflicts;
        has_switched |= each->role == GIT_WATCHED && each->conflicts && !each->is_ref;
        moves_a_branch |= each->role == GIT_POINTER && (each->before || each->packed.mode) &&
                          strstr(each->path, "/refs/heads/");
    }
    index->conflicts = index->conflicts && (has_moved || has_really_changed(held, index));
    if (!index->conflicts && !index->entries)
        index->entries = git_index_digest(held->store, NULL, index->repository, index->path);
    index->moves_head |= has_switched && moves_a_branch;
    if (!index->moves_head && (index->conflicts || has_moved ||
                               (index->shown_stamp != index->stamp && is_only_refreshed(held, index))))
        index->role = GIT_DROPPED;
}

void git_merge_settle(const review *held, review_changes *found) {
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        if (item->role == GIT_INDEX && item->before && item->after &&
            !git_records_are_odd(found, item->repository))
            settle_index(held, found, item);
        if (item->conflicts && (item->role == GIT_OBJECT || git_record_yields(item->path, item->role))) {
            item->conflicts = false;
            item->role = S_ISDIR(item->before) || S_ISDIR(item->after) ? item->role : GIT_DROPPED;
            // The owner's gc removes the folders that it empties. To put one back as it was is nothing new.
            if (S_ISDIR(item->after) && item->after == item->base.mode)
                ledger_mark_shown(item, SHOWN_BY_NAME, NULL);
        }
    }
}

status git_merge_check(const review *held, const review_changes *found, const char *repository) {
    if (git_records_are_odd(found, repository))
        return failure(STATUS_REFUSED, "one of its records is a link or a special file; mend it under `stile "
                                       "run --review`, or discard it");
    if (!git_records_owner_has(held, repository))
        return STATUS_OK;
    bool has_objects = false;
    for (const review_change *each = found->items; each < found->items + found->count; each++) {
        if (!git_record_is_of(each, repository))
            continue;
        tree_path lock = tree_path_format(held->store->host, "%s.lock", each->path);
        if (each->role != GIT_OBJECT && tree_path_is_leaf(&lock))
            return failure(STATUS_REFUSED, "git has locked %s; wait for it, or remove that file",
                           lock.path.text);
        has_objects |= each->role == GIT_OBJECT &&
                       slice_starts_with(slice_of(each->path + strlen(repository)), SLICE("/objects"));
    }
    if (!git_records_command_has(held, found, repository))
        return STATUS_OK;
    git_view commands = {held->store, held, .repository = repository};
    status result = has_objects ? git_view_check_objects(&commands) : STATUS_OK;
    result = result ? result : git_history_check(&commands);
    return result ? failure(result,
                            "your repository might not be whole: %s; mend it under `stile run --review`, or "
                            "discard it",
                            status_message())
                  : STATUS_OK;
}
