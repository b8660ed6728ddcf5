// What a file plan is made from.
#pragma once

#include "config/rule_files.h"
#include "reader/reader.h"

typedef struct {
    const home *home;
    const rule_files *rules; // its lines about paths, and every file that it was read from
    bool all_files;
    bool has_layers;             // it has a private home, which `all_files` rules out
    bool has_monitor;            // paths can be held; otherwise they are read-only
    bool reviews;                // every change to the project is held
    const char *report;          // a file that stile fills once the command has ended, or NULL
    char *const *command;        // ends with NULL
    const text_list *still_held; // real paths with changes from earlier runs, or NULL
    reader *started_reader;      // which the plan takes over; may be NULL
} file_plan_options;
