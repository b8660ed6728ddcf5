#include "cli/changes/discarding.h"

#include "run/review/upper.h"

static status discard_reviewed(selection *chosen) {
    const review_changes *found = &chosen->reviewed;
    if (!chosen->named.count)
        return review_remove(&chosen->review);
    for (size_t i = 0; i < found->count;) {
        const review_change *item = &found->items[i];
        TRY(selection_takes(item) ? upper_discard(&chosen->review, item->path) : STATUS_OK);
        i = selection_takes(item) ? (size_t)(review_changes_skip(found, item) - found->items) : i + 1;
    }
    return selection_reload(chosen);
}

// Additions go first, since one may stand where a removed file's folder was.
status discarding_discard(selection *chosen, size_t *done) {
    CLEANUP(logged_names_free) logged_names names = {.home = chosen->home};
    TRY(selection_check_unused(chosen));
    selection_name_all(chosen, &names);
    logged_names_record(&names, "changes_discarded", chosen->by);
    *done = names.count;
    for (int additions = 1; additions >= 0; additions--)
        for (size_t i = 0; i < chosen->held.count; i++)
            TRY((chosen->held.items[i].kind == CHANGE_ADDED) == additions
                    ? change_discard(&chosen->held.items[i])
                    : STATUS_OK);
    return selection_has_reviewed(chosen) ? discard_reviewed(chosen) : STATUS_OK;
}
