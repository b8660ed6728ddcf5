// What a file plan is made from.
#pragma once

#include "config/rule_files.h"

typedef struct {
    const home *home;
    const rule_files *rules; // its lines about paths, and every file that it was read from
    bool all_files;
    const char *const *sockets; // that the owner passes in; ends with NULL
    const char *report;         // a file that stile fills once the command has ended, or NULL
    char *const *command;       // ends with NULL
} file_plan_options;
