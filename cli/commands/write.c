#include "cli/path_line.h"

static status run(invocation *call) {
    return path_line_add(call, "write", POLICY_FILE_WRITABLE);
}

const command command_write = {
    .name = "write",
    .group = GROUP_FILES,
    .summary = "Let commands under `stile run` write a path",
    .operands = "PATH...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .flags = path_line_flags,
    .details = "A path that ends in a slash is made as a folder if it is absent. The line holds from the "
               "next run.\n",
    .example = "stile write ../other-project --project\n",
    .run = run,
};
