// Files, read whole and replaced atomically. Every message names the path.
#pragma once

#include "base/buffer.h"

#include <limits.h>
#include <sys/stat.h>

typedef struct {
    char text[PATH_MAX];
} file_path;

// `out` must not be among the arguments.
PRINTF(2, 3) MUST_USE status file_path_format(file_path *out, const char *format, ...);
// A relative path starts at the working directory.
MUST_USE status file_path_make_absolute(const char *path, file_path *out);
// The same, with a "~" that the shell has left taken for the home folder.
MUST_USE status file_path_make_absolute_typed(const char *path, file_path *out);
// As realpath, in one look-up where an absolute path has no link in it.
bool file_path_resolve(const char *path, file_path *out);
// "." for a bare name.
file_path file_path_parent(const char *path);
// What follows the last slash.
const char *file_path_name(const char *path);

// A path by which this process can name what a descriptor has open.
typedef struct {
    char text[32];
} descriptor_path;

descriptor_path descriptor_get_path(int descriptor);
// Closes a descriptor unless it is -1, and sets it to -1: CLEANUP(descriptor_close) int file = -1;
void descriptor_close(int *descriptor);
// Moves a descriptor out of such a variable.
int descriptor_take(int *descriptor);
// Appends up to the end of input, within the ceiling of `out`.
MUST_USE status descriptor_read_all(int descriptor, buffer *out);
// Appends just that many bytes. False, with none appended, if the input ends first or `out` has no room.
MUST_USE bool descriptor_read_exactly(int descriptor, size_t count, buffer *out);
MUST_USE status descriptor_write_all(int descriptor, slice bytes);
// Copies the rest of a regular file.
MUST_USE status descriptor_copy_all(int from, int to);

// Appends a regular file, within the ceiling of `out`. STATUS_NOT_FOUND if there is none.
MUST_USE status file_read(const char *path, buffer *out);
// After a crash or a full disk the file holds its old contents or these. A symbolic link is followed, and a
// missing folder is made.
MUST_USE status file_replace(const char *path, slice contents, mode_t mode);

// These follow no link at all, so what they reach is at `real` even while an agent renames and links the
// folders on the way. `real` is absolute, with no "." or "..". The first three are like open(), close on
// exec, and make a file with mode 0644.
int file_open_exact(const char *real, int flags);
int file_open_exact_under(const char *root, const char *real, int flags);
int file_open_exact_at(int root, const char *real, int flags);
MUST_USE status file_read_exact(const char *real, buffer *out);
MUST_USE status file_replace_exact(const char *real, slice contents, mode_t mode);
// Replaces `path`, which is in `folder`, with a copy of the regular file `source`.
MUST_USE status file_replace_with_copy(int folder, const char *path, int source, mode_t mode);
MUST_USE status file_make_folders_exact(const char *real);

// Makes a folder and its parents, for the owner alone.
MUST_USE status file_make_folders(const char *path);
// Removes each file that is named as `path` is, then `mark` and six letters or digits, unless
// its maker lives.
void file_remove_drafts(const char *path, const char *mark);
// Waits for the lock that guards changes to `path`. Closing the descriptor releases it.
MUST_USE status file_lock(const char *path, int *descriptor);
// A number that changes when the file does. 0 if it cannot be seen, or is only a run's placeholder: an empty
// file with the sticky bit. The sum of several stamps serves as one for all their files.
uint64_t file_stamp(const char *path);
uint64_t file_stamp_of(const struct stat *about);
