#include "cli/changes/dialogue.h"
#include "cli/changes/showing.h"
#include "cli/command.h"
#include "cli/output.h"

#include <unistd.h>

static status print_objects(selection *chosen) {
    OWNED(json_decref) json_t *objects = NULL;
    TRY(showing_json(chosen, false, &objects));
    selection_close(chosen);
    for (size_t i = 0; i < json_array_size(objects); i++)
        TRY(output_json(json_incref(json_array_get(objects, i))));
    return STATUS_OK;
}

static status run(invocation *call) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(buffer_free) buffer text = {0};
    TRY(selection_open(&call->home, call->operands, &chosen));
    if (invocation_has(call, "json"))
        return print_objects(&chosen);
    TRY(showing_list(&chosen, SIZE_MAX, &text));
    bool asks =
        selection_has_reviewed(&chosen) && !chosen.is_in_use && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    selection_close(&chosen);
    TRY(descriptor_write_all(STDOUT_FILENO, buffer_view(&text)));
    size_t failed = 0;
    TRY(asks ? dialogue_hold(&call->home, STDOUT_FILENO, chosen.stamp, &failed) : STATUS_OK);
    call->exit_code = failed ? EXIT_FAILURE : EXIT_SUCCESS;
    return STATUS_OK;
}

const command command_changes = {
    .name = "changes",
    .group = GROUP_FILES,
    .summary = "List this project's held changes",
    .flags = (const flag[]){{"json", NULL, "print one JSON object a change", false}, {0}},
    .details =
        "Under `stile run`, a change to a file that your own tools obey, such as .vscode or a git hook, is\n"
        "held: the command sees it, and you do not until you apply it. Under `stile run --review`, every\n"
        "change to the project is. On a terminal this goes on to the diff of those, and asks what to do.\n"
        "Each step is also a command: `changes diff`, `changes apply` and `changes discard`.\n",
    .example = "stile changes\n",
    .run = run,
};
