// Finds the .env files of the project that stile was started in, for `guard preset=env`.
#pragma once

#include "base/clock.h"
#include "base/os/file.h"
#include "base/text_list.h"

// {0} has not looked. Paths are real.
typedef struct {
    text_list files;
    text_list companions; // which may show that a value is no secret: examples, and settings of tools
    file_path directory;  // where stile was started
    file_path git;        // the repository's folder, or ""
    bool is_cut;          // there were too many files or folders
    milliseconds look_at;
} project_env;

// Looks through the project again, unless it has just done so.
MUST_USE status project_env_renew(project_env *self);
// Whether a file of this name is meant for all to read: an example of a .env file, or Docker Compose's.
bool project_env_is_template(const char *name);
void project_env_free(project_env *self);
