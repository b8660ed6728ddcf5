// Which records of the log concern one project. A repository and its linked worktrees count as one, as they
// do for rules.
#pragma once

#include "audit/log_reader.h"
#include "base/json.h"

// Whether a `start` record, or a command's record, says that it is about the project of `where`.
bool log_project_has(const home *where, const json_t *record);

// Start with {.where = ...}, which must outlive it.
typedef struct {
    const home *where;
    json_t *sessions; // those of the project, as the names of members
} log_project;

// Sets *out to whether the line concerns the project. It must be shown every line, in the reader's order.
MUST_USE status log_project_sift(log_project *self, const log_line *line, bool *out);
void log_project_free(log_project *self);
