#include "cli/changes/discarding.h"
#include "cli/command.h"
#include "cli/output.h"

static status run(invocation *call) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    size_t done = 0;
    TRY(selection_open(&call->home, call->operands, &chosen));
    TRY(discarding_discard(&chosen, &done));
    selection_close(&chosen);
    output_line("discarded %zu", done);
    return STATUS_OK;
}

const command command_changes_discard = {
    .name = "changes discard",
    .group = GROUP_FILES,
    .summary = "Drop the held changes",
    .operands = "[PATH...]",
    .most_operands = SIZE_MAX,
    .details = "The command sees your own files again. This cannot be undone.\n",
    .example = "stile changes discard\nstile changes discard .envrc\n",
    .run = run,
};
