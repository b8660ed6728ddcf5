#include "cli/changes/selection.h"
#include "cli/command.h"

#include <stdio.h>

static status run(invocation *call) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(buffer_free) buffer text = {0}, objects = {0};
    TRY(selection_open(&call->home, call->operands, &chosen));
    TRY(changes_list(&call->home, &chosen.held, SIZE_MAX, &text));
    for (size_t i = 0; i < chosen.held.count && invocation_has(call, "json"); i++) {
        const change *each = &chosen.held.items[i];
        OWNED(json_decref)
        json_t *object = json_pack("{so,ss,sb}", "path", json_from_text(change_get_name(&call->home, each)),
                                   "change", change_kind_name(each->kind), "conflicts", each->conflicts);
        TRY(json_write(object, &objects));
        buffer_put_byte(&objects, '\n');
    }
    selection_close(&chosen);
    (void)fputs(buffer_text(invocation_has(call, "json") ? &objects : &text), stdout);
    return buffer_status(&objects);
}

const command command_changes = {
    .name = "changes",
    .group = GROUP_FILES,
    .summary = "List this project's held changes",
    .flags = (const flag[]){{"json", NULL, "print one JSON object a change", false}, {0}},
    .details =
        "Under `stile run`, a change to a file that your own tools obey, such as .vscode or a git hook, is\n"
        "held: the command sees it, and you do not until you apply it.\n",
    .example = "stile changes\n",
    .run = run,
};
