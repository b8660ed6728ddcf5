#include "cli/changes/selection.h"
#include "cli/command.h"
#include "cli/output.h"

static status undo(const home *where, reversal *out) {
    CLEANUP(selection_close) selection locked = SELECTION_NONE;
    CLEANUP(journal_free) journal last = {0};
    status result = selection_lock(where, &locked);
    // Work that was cut short has just been taken back. To go on to the apply before it would be a surprise.
    *out = locked.recovery;
    if (!result && out->has_run)
        return STATUS_OK;
    result = result ? result : journal_open_last(&locked.store, where->project.text, &last);
    if (result == STATUS_NOT_FOUND)
        return failure(STATUS_REFUSED,
                       "there is nothing to undo in %s: only the last apply is kept, for %d days",
                       where->project.text, UNDO_DAYS);
    TRY(result);
    if (locked.review.files >= 0 && review_is_in_use(&locked.review))
        return failure(STATUS_REFUSED, "a run under review is working on these files; end it first");
    return undoing_reverse(where, &last, locked.by, out);
}

static status run(invocation *call) {
    reversal undone = {0};
    TRY(undo(&call->home, &undone));
    output_line("took back %zu change%s", undone.done, undone.done == 1 ? "" : "s");
    call->exit_code = undone.left ? EXIT_FAILURE : EXIT_SUCCESS;
    return STATUS_OK;
}

const command command_undo = {
    .name = "undo",
    .group = GROUP_FILES,
    .summary = "Put back what this project's last `changes apply` replaced",
    .details =
        "What an apply replaces is kept for 14 days, or until the next apply. A file that you have changed\n"
        "since stays as it is, and the exit code is then 1. The command's version is not kept.\n",
    .example = "stile undo\n",
    .run = run,
};
