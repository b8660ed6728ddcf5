// Prints the whole boundary of a run, and starts nothing.
#pragma once

#include "cli/run/request.h"
#include "run/files/file_plan.h"

// `files` is NULL for an unconfined command.
MUST_USE status dry_run_print(const run_request *request, const rule_files *rules, const file_plan *files);
