#include "cli/changes/selection.h"
#include "cli/command.h"

#include <signal.h>
#include <stdio.h>

static status run(invocation *call) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(buffer_free) buffer text = {0};
    (void)signal(SIGXFSZ, SIG_IGN); // so that a limit on a file's size shows as a failed write
    TRY(selection_open(&call->home, call->operands, &chosen));
    size_t failed = 0;
    TRY(changes_apply(&call->home, &chosen.held, &text, &failed));
    selection_close(&chosen);
    (void)fputs(buffer_text(&text), stdout);
    call->exit_code = failed ? EXIT_FAILURE : EXIT_SUCCESS;
    return STATUS_OK;
}

const command command_changes_apply = {
    .name = "changes apply",
    .group = GROUP_FILES,
    .summary = "Make the held changes in your own files",
    .operands = "[PATH...]",
    .most_operands = SIZE_MAX,
    .details =
        "A change is applied only as it was last shown. One stays held if it has changed since, or if you\n"
        "have changed the same file, and the exit code is then 1.\n",
    .example = "stile changes apply\nstile changes apply .git/config\n",
    .run = run,
};
