#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "cli/accept/description.h"
#include "cli/accept/needed_secrets.h"
#include "cli/command.h"
#include "cli/run/from_inside.h"

#include <unistd.h>

static status confirm(const invocation *call, const proposal *offered, bool can_ask) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(description_write(offered, &text));
    TRY(descriptor_write_all(STDOUT_FILENO, buffer_view(&text)));
    if (invocation_has(call, "yes"))
        return STATUS_OK;
    if (!can_ask)
        return failure(
            STATUS_REFUSED,
            "nothing was accepted; run this in a terminal with its output unredirected, or pass --yes");
    return prompt_agrees(PROPOSAL_QUESTION) ? STATUS_OK : failure(STATUS_REFUSED, "nothing was accepted");
}

static status run(invocation *call) {
    TRY(from_inside_refuse("only the owner can accept rules"));
    if (invocation_has(call, "forget"))
        return proposal_forget(&call->home);
    CLEANUP(proposal_free) proposal offered = {.home = &call->home};
    TRY(proposal_open(&offered));
    if (!offered.is_there && !offered.has_copy)
        return failure(STATUS_NOT_FOUND,
                       "there is no %s; write one, or start one with `stile run --learn --save`",
                       offered.path.text);
    TRY(proposal_parse(&offered));
    bool can_ask = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (proposal_is_accepted(&offered)) {
        terminal_notice("%s is as you accepted it", offered.path.text);
    } else {
        TRY(confirm(call, &offered, can_ask));
        TRY(proposal_accept(&offered));
    }
    return needed_secrets_settle(&call->home, can_ask && !invocation_has(call, "yes"));
}

const command command_accept = {
    .name = "accept",
    .group = GROUP_RULES,
    .summary = "Read this project's .stile.conf, and put it in force",
    .flags = (const flag[]){{"yes", NULL, "show it, and ask nothing", false},
                            {"forget", NULL, "take back what you accepted", false},
                            {0}},
    .details = "Shows the file, or how it has changed, and on a yes stores a copy. Only that copy counts.\n"
               "It then asks for the secrets that the file names. Exits 1 if you do not accept it.\n",
    .example = "stile accept\n",
    .run = run,
};
