#include "cli/changes/applying.h"
#include "cli/command.h"
#include "cli/output.h"

static status run(invocation *call) {
    CLEANUP(selection_close) selection locked = SELECTION_NONE;
    CLEANUP(outcome_free) outcome result = {0};
    TRY(applying_undo(&call->home, &locked, &result));
    selection_close(&locked);
    output_line("put back %zu", result.done);
    call->exit_code = result.failed ? EXIT_FAILURE : EXIT_SUCCESS;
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
