#include "cli/path_line.h"

static status run(invocation *call) {
    return path_line_add(call, "hide", POLICY_FILE_HIDDEN);
}

const command command_hide = {
    .name = "hide",
    .group = GROUP_FILES,
    .summary = "Hide a path from commands under `stile run`",
    .operands = "PATH...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .flags = path_line_flags,
    .details = "A * matches within one name; quote it from the shell. The line holds from the next run.\n",
    .example = "stile hide ~/Documents\nstile hide secrets.yml --project\n",
    .run = run,
};
