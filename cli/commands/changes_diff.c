#include "cli/changes/selection.h"
#include "cli/command.h"

#include <stdio.h>

static status run(invocation *call) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 30};
    TRY(selection_open(&call->home, call->operands, &chosen));
    TRY(changes_describe(&call->home, &chosen.held, &text));
    selection_close(&chosen);
    (void)fputs(buffer_text(&text), stdout);
    return STATUS_OK;
}

const command command_changes_diff = {
    .name = "changes diff",
    .group = GROUP_FILES,
    .summary = "Show what the held changes are",
    .operands = "[PATH...]",
    .most_operands = SIZE_MAX,
    .details = "Of a binary file, or one over 1 MiB, only the size is shown.\n",
    .example = "stile changes diff\nstile changes diff .vscode\n",
    .run = run,
};
