#include "cli/rule_change.h"

static status run(invocation *call) {
    return rule_change_add(call, VERDICT_ASK);
}

const command command_ask = {
    .name = "ask",
    .group = GROUP_RULES,
    .summary = "Add a rule that asks you first, whatever else allows it",
    .operands = "TARGET... [OPTION...]",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .flags = rule_change_flags,
    .details = "Targets and options are as for `stile allow`.\n",
    .example = "stile ask github.com git=push ref=refs/heads/main --project\n"
               "stile ask mcp.tracker.example 'tool=delete_*'\n",
    .run = run,
};
