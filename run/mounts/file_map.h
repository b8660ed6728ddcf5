// Says what a command can do with a path, and why. It works from text, which a run also gives its command.
#pragma once

#include "run/mounts/holds.h"

#define FILE_MAP_PATH "/run/stile/files" // inside

typedef struct file_verdict {
    const char *access; // writable, held, private, temporary, read-only or hidden
    bool is_writable;
    const char *cause;
    const char *keyword; // of the line that would open it, or NULL
    size_t held_length;  // of the held path that it is within, or 0
    bool is_locked;
    const struct file_verdict *if_own; // on a file that the command makes in its place, or NULL if it cannot
} file_verdict;

void file_map_write(const mounts *table, const holds *held, buffer *out);
// `path` is real.
file_verdict file_map_judge(slice map, const char *path);
// Appends a command that opens the path, or its folder if it is absent. False if none would.
bool file_map_advise(const file_verdict *given, const char *path, buffer *out);
