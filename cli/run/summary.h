// What one run reached, used and was refused, from its audit log.
#pragma once

#include "base/os/home.h"

typedef struct {
    const home *home;
    const char *session;
    bool learning; // end with the rules that the run needed
    int report;    // a descriptor to write the JSON report to, or -1
    int exit_code; // the command's, for the report
    bool saves;    // those rules go to the project's .stile.conf, and so are not for pasting
} summary_options;

// Prints on standard error, and nothing if there was no traffic. *refused tells whether anything was denied
// that no `quiet` rule covers, or may have been and is missing from the log.
MUST_USE status summary_finish(const summary_options *options, bool *refused);
