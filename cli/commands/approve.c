#include "cli/questions/answering.h"

static status run(invocation *call) {
    return answering_run(call, invocation_has(call, "read-only") ? "read" : "allow");
}

const command command_approve = {
    .name = "approve",
    .group = GROUP_QUESTIONS,
    .summary = "Answer an open question with yes",
    .operands = "ID|HOST",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"read-only", NULL, "allow only GET and HEAD, with no body", false},
                            ANSWERING_FLAGS,
                            {0}},
    .details = "What is waiting goes on at once. If it has given up, the answer serves its retry.\n",
    .example = "stile approve docs.example.com --read-only --for always\n",
    .run = run,
};
