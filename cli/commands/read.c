#include "cli/path_line.h"

static status run(invocation *call) {
    return path_line_add(call, "read", POLICY_FILE_READABLE);
}

const command command_read = {
    .name = "read",
    .group = GROUP_FILES,
    .summary = "Show commands under `stile run` a path that is hidden",
    .operands = "PATH...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .flags = path_line_flags,
    .details = "They cannot change your own file. The line holds from the next run.\n",
    .example = "stile read ~/.aws/config\n",
    .run = run,
};
