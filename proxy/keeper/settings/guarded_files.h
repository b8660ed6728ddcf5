// Follows the files that `guard` lines name, and keeps their secret parts for the worker.
//
// A part stays guarded after its file has changed or gone, since an agent may have read it. It is forgotten
// when the `guard` lines change.
#pragma once

#include "base/list.h"
#include "base/table.h"
#include "config/agent_path.h"
#include "proxy/keeper/settings/project_env.h"

// {0} has none.
typedef struct {
    buffer lines; // the `guard` lines that these files came from
    list files;
    table by_path;
    size_t part_count;
    project_env project;
    char excess[STATUS_MESSAGE_MAX]; // why something is left unguarded now, and what to do; or ""
} guarded_files;

// Reads what is new or has changed, and tells `complain` once of each file that it cannot read. True if the
// parts have changed.
bool guarded_files_follow(guarded_files *self, agent_reach reach, void (*complain)(void *context),
                          void *context);
// As guard_new takes them.
void guarded_files_pack(const guarded_files *self, buffer *out);
void guarded_files_free(guarded_files *self);
