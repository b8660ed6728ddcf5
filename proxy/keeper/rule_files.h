// Reads the user's and the project's rules files, and all that they include, into one policy.
#pragma once

#include "base/home.h"
#include "base/text_file.h"
#include "proxy/policy/policy.h"

// {0} is empty.
typedef struct {
    policy *policy;
    buffer trusted;          // the PEM text of every `trust` file
    buffer paths;            // each file that was read or looked for, with a NUL after it
    buffer hidden, writable; // the path of each `hide` and `write` line as written, with a NUL after it
    uint64_t stamp;          // of the files in `paths`, as they were when read
} rule_files;

// A missing rules file reads as an empty one. A failure is STATUS_INVALID, as "FILE:LINE: cause", and leaves
// `paths` filled, so that the caller can watch for the repair.
MUST_USE status rule_files_load(const home *where, rule_files *out);
void rule_files_free(rule_files *self);

// What a file is about to hold.
typedef struct {
    const char *path;
    slice text; // as rule_files_read_text would give it
} rule_draft;

// Loads the rules as they would be with the draft saved.
MUST_USE status rule_files_load_draft(const home *where, const rule_draft *draft, rule_files *out);
// Appends the decoded text of one rules file. `style` may be NULL.
MUST_USE status rule_files_read_text(const char *path, buffer *out, text_style *style);
