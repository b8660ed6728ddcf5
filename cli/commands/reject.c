#include "cli/questions/answering.h"

static status run(invocation *call) {
    return answering_run(call, "deny");
}

const command command_reject = {
    .name = "reject",
    .group = GROUP_QUESTIONS,
    .summary = "Answer an open question with no",
    .operands = "ID|HOST",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){ANSWERING_FLAGS, {0}},
    .example = "stile reject telemetry.example.com --for always\n",
    .run = run,
};
