#include "run/mounts/placeholders.h"

#include "base/os/path_walk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// These modes mark a placeholder. The sticky bit is useless where only the owner can write, so nothing
// else has them.
enum { FOLDER_MODE = S_IFDIR | S_ISVTX | 0700, FILE_MODE = S_IFREG | S_ISVTX | 0600, OTHERS_READ = 0055 };
enum { ATTEMPTS_MAX = 200, PAUSE_MICROSECONDS = 5000 };

typedef struct placeholder {
    struct placeholder *previous;
    slice path;
    size_t size; // of a file
    int lock;
} placeholder;

static bool is_marked(const struct stat *about) {
    mode_t mode = about->st_mode & ~(mode_t)OTHERS_READ;
    return mode == FOLDER_MODE || mode == FILE_MODE;
}

bool placeholders_may_be_anothers(const char *path) {
    struct stat about;
    return (lstat(path, &about) < 0 || (is_marked(&about) && about.st_uid != geteuid())) &&
           !path_is_replaceable(path);
}

static int open_folder_of(const char *path) {
    return file_open_exact(file_path_parent(path).text, O_PATH | O_DIRECTORY);
}

static bool make_file(int folder, const char *name, const char *contents, mode_t shared) {
    CLEANUP(descriptor_close)
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (FILE_MODE & ALLPERMS) | shared);
    if (file < 0 || descriptor_write_all(file, slice_of(contents)) == STATUS_OK)
        return file >= 0;
    unlinkat(folder, name, 0);
    return false;
}

static status make(const char *path, const char *contents) {
    // Other users' programs read the system's settings, so a placeholder there must be readable by all.
    mode_t shared =
        slice_starts_with(slice_of(path), SLICE("/etc/")) || slice_starts_with(slice_of(path), SLICE("/usr/"))
            ? OTHERS_READ
            : 0;
    CLEANUP(descriptor_close) int folder = open_folder_of(path);
    const char *name = file_path_name(path);
    mode_t mask = umask(0);
    bool is_made = folder >= 0 && (contents ? make_file(folder, name, contents, shared & DEFFILEMODE)
                                            : mkdirat(folder, name, (FOLDER_MODE & ALLPERMS) | shared) == 0);
    umask(mask);
    if (is_made)
        return STATUS_OK;
    if (errno == EEXIST)
        return STATUS_WAITING;
    bool read_only = errno == EROFS;
    status_describe_errno("cannot guard %s, as it cannot be made", path);
    return read_only || !path_is_replaceable(path) ? STATUS_REFUSED : STATUS_INVALID;
}

// STATUS_WAITING if another run is making or removing it just now.
static status try_to_hold(placeholders *self, const char *path, const char *contents) {
    struct stat about;
    if (lstat(path, &about) < 0)
        TRY(make(path, contents));
    else if (S_ISLNK(about.st_mode))
        return failure(STATUS_INVALID, "%s has just become a symbolic link; see what made it", path);
    else if (!is_marked(&about) || about.st_uid != geteuid())
        return STATUS_OK;
    CLEANUP(descriptor_close) int lock = file_open_exact(path, O_RDONLY | O_NONBLOCK);
    if (lock < 0 || flock(lock, LOCK_SH | LOCK_NB) < 0 || fstat(lock, &about) < 0)
        return errno == ENOENT || errno == EWOULDBLOCK ? STATUS_WAITING
                                                       : failure_errno("cannot lock %s", path);
    if (about.st_nlink == 0)
        return STATUS_WAITING;
    placeholder *held = arena_allocate(&self->memory, sizeof *held);
    if (!held)
        return failure_memory();
    TRY(arena_copy(&self->memory, slice_of(path), &held->path));
    held->size = slice_of(contents).length;
    held->lock = descriptor_take(&lock);
    held->previous = self->last;
    self->last = held;
    return STATUS_OK;
}

static status hold(placeholders *self, const char *path, const char *contents) {
    for (const placeholder *each = self->last; each; each = each->previous)
        if (slice_is(each->path, path))
            return STATUS_OK;
    for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        status result = try_to_hold(self, path, contents);
        if (result != STATUS_WAITING)
            return result;
        usleep(PAUSE_MICROSECONDS);
    }
    return failure(STATUS_SYSTEM, "cannot guard %s: another program keeps it locked", path);
}

status placeholders_hold(placeholders *self, const char *path, const char *contents) {
    file_path partial;
    TRY(file_path_format(&partial, "%s", path));
    for (char *slash = partial.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        TRY(hold(self, partial.text, NULL));
    }
    return hold(self, path, contents);
}

static void remove_if_unused(const placeholder *self) {
    struct stat held, named;
    CLEANUP(descriptor_close) int folder = open_folder_of(self->path.data);
    const char *name = file_path_name(self->path.data);
    if (flock(self->lock, LOCK_EX | LOCK_NB) < 0 || fstat(self->lock, &held) < 0 ||
        fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) < 0 || held.st_dev != named.st_dev ||
        held.st_ino != named.st_ino)
        return;
    if (S_ISDIR(held.st_mode))
        unlinkat(folder, name, AT_REMOVEDIR);
    else if ((size_t)held.st_size == self->size)
        unlinkat(folder, name, 0);
}

void placeholders_release(placeholders *self) {
    for (; self->last; self->last = self->last->previous) {
        remove_if_unused(self->last);
        descriptor_close(&self->last->lock);
    }
    arena_free(&self->memory);
}
