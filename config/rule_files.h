// Reads the managed, the user's and the project's rules files, and all that they include, into one policy.
#pragma once

#include "base/os/home.h"
#include "base/os/text_file.h"
#include "base/text_list.h"
#include "proxy/policy/policy.h"
#include "reader/login_format.h"

#define MANAGED_RULES "/etc/stile/managed.conf"

typedef struct {
    const login_format *format;
    const char *path; // absolute, or NULL
} login_line;

// {0} is empty.
typedef struct rule_files {
    policy *policy;
    buffer trusted;  // the PEM text of every `trust` file
    text_list paths; // each file that was read or looked for
    // These paths are as written, but for their variables.
    text_list hidden, writable, read_only, private, readable, held, sockets, state, history, key_files;
    text_list from_presets; // those of them that a preset has
    text_list settled;      // the settings of tools that rules were taken from, which must not change
    text_list concealed;    // likewise, and they hold tokens
    login_line *logins;     // within the memory of `hidden`
    size_t login_count;
    text_list presets;          // the names of those in use
    text_list needed_secrets;   // the names on `secret` lines
    text_list variables;        // NAME=VALUE, for a confined command
    text_list passed;           // the words of each `env` line
    text_list set;              // the NAME=VALUE of each `setenv` line
    text_list defaults_used;    // the tools whose default registries the rules allow
    text_list defaults_missing; // those of them that must be asked for these
    buffer certificate;         // the PEM text of the `certificate` file, with its key
    buffer pac;                 // the text of the `upstream pac` file
    uint64_t stamp;             // of the files in `paths`, as they were when read
} rule_files;

// A missing rules file reads as an empty one. A failure is STATUS_INVALID, as "FILE:LINE: cause", and leaves
// `paths` filled, so that the caller can watch for the repair.
MUST_USE status rule_files_load(const home *where, rule_files *out);
MUST_USE status rule_files_load_paced(const home *where, pacer *pace, rule_files *out);
// The same, but a `registry` line may allow nothing for lack of a tool's defaults.
MUST_USE status rule_files_load_incomplete(const home *where, rule_files *out);
// Only the managed rules, with the same allowance.
MUST_USE status rule_files_load_managed(rule_files *out);
// Adds a line about a path, such as `write PATH`, for one run. `path` is absolute.
MUST_USE status rule_files_add_path(rule_files *self, policy_file_kind kind, const char *path);
bool rule_files_use(const rule_files *self, const char *preset_name);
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
