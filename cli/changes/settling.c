#include "cli/changes/settling.h"

#include "base/os/terminal.h"
#include "run/git/git_merge.h"
#include "run/review/folder_move.h"
#include "run/review/git_records.h"
#include "run/review/git_watch.h"
#include "run/review/ledger.h"
#include "run/review/upper.h"
#include "run/undo/file_swap.h"

#include <time.h>

static status find(const review *held, bool is_in_use, review_changes *out) {
    TRY(review_changes_find(held, !is_in_use, out));
    TRY(git_records_classify(held, out));
    TRY(git_watch_add(held, out));
    TRY(ledger_read(held, out));
    git_merge_settle(held, out);
    return STATUS_OK;
}

// Whether it is a folder whose mode only the owner has changed.
static bool has_old_mode(const review_change *item) {
    return S_ISDIR(item->before) && S_ISDIR(item->after) && item->has_base &&
           item->after == item->base.mode && !item->is_unread;
}

// Gives the command the owner's version of all that is not its change after all.
static bool drop_some(const review *held, const review_changes *found) {
    bool has_any = false;
    for (size_t i = 0; i < found->count; i++) {
        const review_change *item = &found->items[i];
        tree_path folder = review_commands(held, item->path);
        has_any |= has_old_mode(item) ? !file_swap(NULL, &folder, item->before, SWAP_BY_COPYING)
                                      : item->role == GIT_DROPPED && !upper_discard(held, item->path);
    }
    return has_any;
}

status settling_find_changes(review *held, bool is_in_use, review_changes *out) {
    struct timespec began;
    clock_gettime(CLOCK_REALTIME, &began);
    TRY(is_in_use ? STATUS_OK : folder_move_recover(held));
    TRY(find(held, is_in_use, out));
    TRY(!is_in_use && drop_some(held, out) ? find(held, is_in_use, out) : STATUS_OK);
    if (!is_in_use && !out->count)
        return review_remove(held);
    // On a full disk the mark stays, and the changes can still be discarded.
    if (ledger_write(held, out) || (!is_in_use && review_set_mark(held, began)))
        terminal_notice("warning: %s", status_message());
    return STATUS_OK;
}
