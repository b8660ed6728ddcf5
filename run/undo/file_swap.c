#include "run/undo/file_swap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static bool copy_file(const tree_path *source, int folder, const struct stat *about, mode_t mode) {
    CLEANUP(descriptor_close) int from = tree_path_open(source, O_RDONLY);
    CLEANUP(descriptor_close)
    int to = from < 0 ? -1 : openat(folder, SWAP_DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to < 0 || descriptor_copy_all(from, to))
        return false;
    (void)!fchown(to, about->st_uid, about->st_gid); // which only root can do for another's file
    return fchmod(to, mode & ALLPERMS) == 0;
}

// By a descriptor, since the name could have become a link.
static bool set_mode(int folder, const char *name, mode_t mode) {
    CLEANUP(descriptor_close) int file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return file >= 0 && chmod(descriptor_get_path(file).text, mode & ALLPERMS) == 0;
}

static bool make_draft(const tree_path *source, int folder, mode_t mode, swap_manner manner) {
    if (S_ISDIR(mode))
        return mkdirat(folder, SWAP_DRAFT, 0700) == 0 && set_mode(folder, SWAP_DRAFT, mode);
    CLEANUP(descriptor_close) int above = tree_path_open_parent(source, O_PATH);
    const char *name = file_path_name(source->path.text);
    struct stat about;
    if (fstatat(above, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (manner == SWAP_BY_LINKING && linkat(above, name, folder, SWAP_DRAFT, 0) == 0)
        return true;
    CLEANUP(buffer_free) buffer text = {0};
    bool is_made =
        S_ISREG(mode) ? copy_file(source, folder, &about, mode)
        : S_ISLNK(mode)
            ? !tree_path_read(source, &text) && symlinkat(buffer_text(&text), folder, SWAP_DRAFT) == 0
            : mknodat(folder, SWAP_DRAFT, mode, about.st_rdev) == 0 && set_mode(folder, SWAP_DRAFT, mode);
    return is_made && utimensat(folder, SWAP_DRAFT, (struct timespec[]){about.st_atim, about.st_mtim},
                                AT_SYMLINK_NOFOLLOW) == 0;
}

static bool swap_in(const tree_path *source, int folder, const char *name, mode_t mode, swap_manner manner) {
    struct stat there;
    if (fstatat(folder, name, &there, AT_SYMLINK_NOFOLLOW) < 0)
        there.st_mode = 0;
    if (S_ISDIR(mode) && S_ISDIR(there.st_mode))
        return set_mode(folder, name, mode);
    if (mode && !make_draft(source, folder, mode, manner))
        return false;
    if (there.st_mode && (!mode || S_ISDIR(mode) || S_ISDIR(there.st_mode)) &&
        unlinkat(folder, name, S_ISDIR(there.st_mode) ? AT_REMOVEDIR : 0) < 0)
        return false;
    return !mode || renameat(folder, SWAP_DRAFT, folder, name) == 0;
}

status file_swap(const tree_path *source, const tree_path *place, mode_t mode, swap_manner manner) {
    TRY(mode ? tree_path_make_parents(place, NULL) : STATUS_OK);
    CLEANUP(descriptor_close) int folder = tree_path_open_parent(place, O_PATH);
    if (folder >= 0 && swap_in(source, folder, file_path_name(place->path.text), mode, manner))
        return STATUS_OK;
    int cause = errno;
    TRY(file_swap_clear_up(place));
    errno = cause;
    return cause == ENOTEMPTY
               ? failure(STATUS_REFUSED, "the folder %s has something else in it", place->path.text)
               : failure(STATUS_SYSTEM, "cannot write %s: %s", place->path.text, status_error_text(cause));
}

status file_swap_clear_up(const tree_path *place) {
    CLEANUP(descriptor_close) int folder = tree_path_open_parent(place, O_PATH);
    return faccessat(folder, SWAP_DRAFT, F_OK, AT_SYMLINK_NOFOLLOW) < 0 ? STATUS_OK
                                                                        : tree_remove(folder, SWAP_DRAFT);
}
