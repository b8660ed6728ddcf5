// What `approve` and `reject` share.
#pragma once

#include "cli/command.h"

#define ANSWERING_FLAGS                                                                                      \
    {"for", "HOW-LONG", "once, session (the default), a time such as 1h, project or always", false},         \
        {"domain", NULL, "the whole registrable domain, where the question offers that", false},             \
        {"reason", "TEXT", "why, for the log and the rules file", false}, {                                  \
        "json", NULL, "print the outcome as JSON", false                                                     \
    }

// Answers the question that the operand names.
MUST_USE status answering_run(const invocation *call, const char *verdict);
