// The parts of a file plan. Each looks at the host and adds the mounts that it wants (its wishes)
// to one table.
#pragma once

#include "base/json.h"
#include "config/agent_path.h"
#include "reader/reader.h"
#include "run/files/file_plan_options.h"
#include "run/files/mounts.h"

typedef struct {
    mounts mounts;
    agent_reach reach;
    bool all_files;
    file_path workspace, project; // real
    file_path user_home;          // real; empty if there is none
    file_path account_home;       // the same, from the user database, if HOME names another
    file_path cache;              // empty with `all_files`
    text_list git_settings;       // the user's own git configuration files
    reader reader;                // for all of git's settings
} file_survey;

// file_lists.c: conf/guarded-files.txt, and the `hide` lines.
MUST_USE status survey_listed(file_survey *self);
MUST_USE status survey_listed_in(file_survey *self, const char *writable_folder);
MUST_USE status survey_hidden(file_survey *self, slice written);
// For a path that starts with / or ~, and may have a `*`; any other is passed over. What hides a path in the
// home folder does so in the account's too.
MUST_USE status survey_add(file_survey *self, slice written, mount wish);
// Expands "~". A relative path starts at `base`.
MUST_USE status survey_locate(const file_survey *self, slice written, const char *base, file_path *out);

// file_grants.c: the workspace, the cache and the `write` lines.
MUST_USE status survey_writable(file_survey *self, const file_plan_options *options);
// Once the table is settled: whether the workspace can be used.
MUST_USE status survey_check_workspace(const file_survey *self);

// git_files.c: what git would run or obey in the repository at `folder`, if there is one.
MUST_USE status survey_git(file_survey *self, const char *folder);

// tool_files.c: the `readonly` and `private` lines, and the settings that rules were taken from.
MUST_USE status survey_settings(file_survey *self, const rule_files *rules);
// Once the table is settled: the `private` lines that name files.
MUST_USE status survey_private_files(file_survey *self, const rule_files *rules);

// agent_files.c: the logins of agents that are not in use.
MUST_USE status survey_other_agents(file_survey *self, const file_plan_options *options);

// own_files.c: stile's own files. Call it after every survey that grants access, since it
// checks those grants.
MUST_USE status survey_own(file_survey *self, const file_plan_options *options);

// host_files.c: the root, the kernel's folders, the resolver's files and the host's sockets.
MUST_USE status survey_host(file_survey *self, const char *const *passed_sockets);

// file_variables.c
MUST_USE status survey_adjust_environment(const file_survey *self, json_t *environment);
