#include "cli/changes/applying.h"
#include "cli/changes/dialogue.h"
#include "cli/command.h"

#include <stdio.h>

static status run(invocation *call) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(outcome_free) outcome result = {0};
    TRY(selection_open(&call->home, call->operands, &chosen));
    TRY(applying_apply(&chosen, invocation_has(call, "no-undo"), &result));
    selection_close(&chosen);
    (void)fputs(buffer_text(&result.listing), stdout);
    if (result.done && !invocation_has(call, "no-undo") && fflush(stdout) == 0)
        dialogue_tell_of_undo();
    call->exit_code = result.failed ? EXIT_FAILURE : EXIT_SUCCESS;
    return STATUS_OK;
}

const command command_changes_apply = {
    .name = "changes apply",
    .group = GROUP_FILES,
    .summary = "Make the held changes in your own files",
    .operands = "[PATH...]",
    .most_operands = SIZE_MAX,
    .flags =
        (const flag[]){{"no-undo", NULL, "keep nothing for `stile undo`, however much this replaces", false},
                       {0}},
    .details =
        "A change is applied only as it was last shown. One stays held if it has changed since, or if you\n"
        "have changed the same file, and the exit code is then 1.\n",
    .example = "stile changes apply\nstile changes apply .git/config\n",
    .run = run,
};
