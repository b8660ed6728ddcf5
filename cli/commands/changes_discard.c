#include "cli/changes/selection.h"
#include "cli/command.h"
#include "cli/output.h"

// Additions go first, since one may stand where a removed file's folder was.
static status run(invocation *call) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    TRY(selection_open(&call->home, call->operands, &chosen));
    size_t count = chosen.held.count;
    for (int additions = 1; additions >= 0; additions--)
        for (const change *each = chosen.held.items; each && each < chosen.held.items + count; each++)
            TRY((each->kind == CHANGE_ADDED) == additions ? change_discard(each) : STATUS_OK);
    selection_close(&chosen);
    output_line("discarded %zu", count);
    return STATUS_OK;
}

const command command_changes_discard = {
    .name = "changes discard",
    .group = GROUP_FILES,
    .summary = "Drop the held changes",
    .operands = "[PATH...]",
    .most_operands = SIZE_MAX,
    .details = "The command sees your own files again.\n",
    .example = "stile changes discard\nstile changes discard .envrc\n",
    .run = run,
};
