// The parts of the survey under `lock`. The root and the private home then have nothing of the host's, and
// each part names what is to be shown in them. They run after every other survey, since they look at its
// wishes.
#pragma once

#include "run/files/file_survey.h"

typedef struct {
    file_survey *survey;
    text_list base;    // the operating system's folders, as real paths
    text_list shared;  // folders that are never shown whole, and nor is any above them
    text_list reach;   // folders that an agent can write
    text_list stores;  // the names of those of the projects that have had a run
    text_list visited; // folders of programs
} lock_survey;

// lock_paths.c
// False unless `path` leads to a folder or a regular file, by no link that an agent could have made.
bool lock_follow(const lock_survey *self, const char *path, path_walk *out);
bool lock_is_in(const text_list *folders, const char *real);
bool lock_is_shared(const lock_survey *self, const char *real);
// Whether a wish of this role covers a real path.
bool lock_is_covered(const lock_survey *self, const char *real, mount_role role);
// Whether the wishes so far show a real path.
bool lock_is_shown(const lock_survey *self, const char *real);
// Whether the folder has an entry of one of these names, which are separated by blanks.
bool lock_has_any(const char *folder, const char *names);
bool lock_is_repository(const char *folder);
// Whether it is a repository or lies in one, other than the home folder itself or one of its dot-folders.
bool lock_is_in_repository(const lock_survey *self, const char *folder);
typedef status lock_visitor(lock_survey *self, const char *path);
// Shows a folder or a file. It passes over one that cannot be followed, or is shared.
MUST_USE lock_visitor lock_show;
// The same, with what the links in it lead to. In the private home, such a file can be replaced.
MUST_USE lock_visitor lock_show_settings;
// Calls `visit` for each path in a folder, and for each that a kind of conf/locked-files.txt comes to.
MUST_USE status lock_visit_folder(lock_survey *self, const char *folder, lock_visitor *visit);
MUST_USE status lock_visit_listed(lock_survey *self, const char *kind, lock_visitor *visit);

// lock_programs.c: PATH, the command, and the installations that variables name.
MUST_USE status lock_show_programs(lock_survey *self, char *const *command);
// lock_git.c: the user's settings with the files that they name, and the pointers of the other worktrees.
MUST_USE status lock_show_git(lock_survey *self);
// lock_agents.c: an agent's settings, and its history of this project.
MUST_USE status lock_show_agents(lock_survey *self, const rule_files *rules);
