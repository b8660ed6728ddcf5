#include "cli/changes/pager.h"
#include "cli/changes/showing.h"
#include "cli/command.h"

#include <unistd.h>

static status run(invocation *call) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(buffer_free) buffer text = {0};
    TRY(selection_open(&call->home, call->operands, &chosen));
    TRY(showing_diff(&chosen, &text));
    selection_close(&chosen);
    return pager_show(buffer_view(&text), STDOUT_FILENO);
}

const command command_changes_diff = {
    .name = "changes diff",
    .group = GROUP_FILES,
    .summary = "Show what the held changes are",
    .operands = "[PATH...]",
    .most_operands = SIZE_MAX,
    .details = "On a terminal it goes through $PAGER, or less. Of a binary file, or one over 1 MiB, only the "
               "size is\n"
               "shown. To see into a folded folder, such as node_modules, name it.\n",
    .example = "stile changes diff\nstile changes diff .vscode\n",
    .run = run,
};
