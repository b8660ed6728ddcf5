// What a process asks of Linux about itself.
#pragma once

#include "base/os/file.h"

// It stays this very program if the file is replaced.
#define PROCESS_OWN_PROGRAM "/proc/self/exe"

// Its real path.
MUST_USE status process_find_program(file_path *out);
// Where the libraries and root certificates are that came with the program in an archive. STATUS_NOT_FOUND in
// any other build.
MUST_USE status process_find_archive_folder(file_path *out);
// Fails if it may not open enough files to start a proxy. Libraries would fail without saying why, or abort.
MUST_USE status process_check_descriptors(void);
// It will leave no core file, and no other process of this user's can attach to it.
void process_make_undumpable(void);
void process_set_name(const char *name);
// Its descendants become its children when their parents end.
bool process_adopt_orphans(void);
// It will get this signal when its parent ends.
bool process_follow_parent(int signal_number);
