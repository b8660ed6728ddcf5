// Tells the owner what a run did to files, beyond the project's own.
#pragma once

#include "cli/run/planning.h"

// Start from FILE_SUMMARY_NONE.
typedef struct {
    const home *home;
    const planning *planned;
    int notices; // where the sandbox's parent writes
    size_t notices_shown;
    struct timespec began;
    uint64_t git_stamp;
    bool may_ask;
    text_list writable, guarded; // for the search for new repositories
} file_summary;

#define FILE_SUMMARY_NONE ((file_summary){.notices = -1})

// Before the run. Names the settings that the private home masks.
MUST_USE status file_summary_begin(const home *where, const planning *planned, file_summary *out);
// Prints what the sandbox's parent has said since the last call.
void file_summary_pass_notices(file_summary *self);
// Prints on standard error, and nothing if there is nothing to tell. On a terminal, and if it `may_ask`,
// offers to apply the held changes.
void file_summary_finish(file_summary *self, bool may_ask);
void file_summary_free(file_summary *self);
