#include "cli/rule_change.h"

static status run(invocation *call) {
    return rule_change_add(call, VERDICT_DENY);
}

const command command_deny = {
    .name = "deny",
    .group = GROUP_RULES,
    .summary = "Add a rule that refuses a host, whatever else allows it",
    .operands = "TARGET... [OPTION...]",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .flags = rule_change_flags,
    .details = "Targets are as for `stile allow`, but no port means every port. An address or a range also\n"
               "refuses each name that resolves to it. The options are methods=, path=, until=, quiet,\n"
               "and those about actions: git=, ref=, graphql=, tool=, json=, hosted= and repo=.\n",
    .example = "stile deny gist.github.com --reason 'anyone can read what is posted there'\n"
               "stile deny api.github.com methods=DELETE\n",
    .run = run,
};
