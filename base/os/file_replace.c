// A file is replaced by renaming a draft, NAME.stile-draft-XXXXXX, over it. Only SIGKILL or a crash can
// leave a draft, and it goes when the file is next locked or replaced: a draft of the vault may hold a key
// that was removed since.
#include "base/ascii.h"
#include "base/os/file.h"
#include "base/os/live_file.h"
#include "base/os/signals.h"
#include "base/random.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_MARK ".stile-draft-"
enum { DRAFT_LETTERS = 6 };

DEFINE_OWNED(DIR, closedir)

static void remove_dead_drafts(int folder, const char *name, const char *mark) {
    int copy = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    OWNED(closedir) DIR *listing = copy < 0 ? NULL : fdopendir(copy);
    if (!listing)
        descriptor_close(&copy);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        slice rest = slice_of(entry->d_name);
        if (slice_skip(&rest, slice_of(name)) && slice_skip(&rest, slice_of(mark)) &&
            rest.length == DRAFT_LETTERS && slice_all(rest, ascii_is_alphanumeric))
            live_file_remove_if_dead(folder, entry->d_name);
    }
}

typedef struct {
    slice bytes;
    int source; // a file to copy instead, or -1
} new_contents;

static status write_and_rename(int folder, int file, const char *draft, const char *path,
                               new_contents contents, mode_t mode) {
    if (contents.source < 0 ? descriptor_write_all(file, contents.bytes)
                            : descriptor_copy_all(contents.source, file))
        return failure(STATUS_SYSTEM, "cannot write %s: %s", path, status_message());
    if (fchmod(file, mode) < 0 || fsync(file) < 0 ||
        renameat(folder, draft, folder, file_path_name(path)) < 0)
        return failure_errno("cannot write %s", path);
    return STATUS_OK;
}

// `folder` holds `path`, or is -1 if it could not be opened.
static status replace_in(int folder, const char *path, new_contents contents, mode_t mode) {
    if (folder < 0)
        return failure_errno("cannot write in %s", file_path_parent(path).text);
    // The longest names leave no room for the mark.
    const char *name = strlen(file_path_name(path)) + sizeof DRAFT_MARK + DRAFT_LETTERS > NAME_MAX
                           ? ""
                           : file_path_name(path);
    remove_dead_drafts(folder, name, DRAFT_MARK);
    char letters[DRAFT_LETTERS + 1] = "";
    random_text(letters, DRAFT_LETTERS, SLICE("abcdefghijklmnopqrstuvwxyz0123456789"));
    file_path draft;
    TRY(file_path_format(&draft, "%s" DRAFT_MARK "%s", name, letters));
    HELD_SIGNALS before = signals_hold();
    CLEANUP(descriptor_close) int file = live_file_make(folder, draft.text);
    if (file < 0)
        return failure_errno("cannot write in %s", file_path_parent(path).text);
    status result = write_and_rename(folder, file, draft.text, path, contents, mode);
    if (result) {
        unlinkat(folder, draft.text, 0);
        return result;
    }
    // The rename lasts only once the folder is on disk. Some file systems cannot sync a folder.
    if (fsync(folder) < 0 && errno != EINVAL)
        return failure_errno("cannot sync %s", file_path_parent(path).text);
    return STATUS_OK;
}

// Moves *path to where its links lead, in `real`, if there is a file there.
static status open_folder_of(const char **path, file_path *real, int *folder) {
    if (realpath(*path, real->text))
        *path = real->text;
    file_path parent = file_path_parent(*path);
    TRY(file_make_folders(parent.text));
    *folder = open(parent.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return STATUS_OK;
}

status file_replace(const char *path, slice contents, mode_t mode) {
    file_path real;
    CLEANUP(descriptor_close) int folder = -1;
    TRY(open_folder_of(&path, &real, &folder));
    return replace_in(folder, path, (new_contents){contents, -1}, mode);
}

status file_replace_exact(const char *real, slice contents, mode_t mode) {
    CLEANUP(descriptor_close)
    int folder = file_open_exact(file_path_parent(real).text, O_RDONLY | O_DIRECTORY);
    return replace_in(folder, real, (new_contents){contents, -1}, mode);
}

status file_replace_with_copy(int folder, const char *path, int source, mode_t mode) {
    return replace_in(folder, path, (new_contents){.source = source}, mode);
}

void file_remove_drafts(const char *path, const char *mark) {
    file_path real;
    CLEANUP(descriptor_close) int folder = -1;
    if (open_folder_of(&path, &real, &folder) == STATUS_OK)
        remove_dead_drafts(folder, file_path_name(path), mark);
}

status file_lock(const char *path, int *descriptor) {
    // The file itself is replaced by each change, so the lock is a file beside it.
    file_path lock;
    TRY(file_path_format(&lock, "%s.lock", path));
    TRY(file_make_folders(file_path_parent(path).text));
    CLEANUP(descriptor_close) int file = open(lock.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file < 0 || TEMP_FAILURE_RETRY(flock(file, LOCK_EX)) < 0)
        return failure_errno("cannot lock %s", lock.text);
    file_remove_drafts(path, DRAFT_MARK);
    *descriptor = descriptor_take(&file);
    return STATUS_OK;
}
