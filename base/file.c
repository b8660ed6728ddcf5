#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

status file_path_format(file_path *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(out->text, sizeof out->text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof out->text)
        return failure(STATUS_INVALID, "the path %.80s... is too long", out->text);
    return STATUS_OK;
}

file_path file_path_parent(const char *path) {
    file_path parent = {"."};
    const char *slash = strrchr(path, '/');
    if (slash)
        text_format(parent.text, sizeof parent.text, "%.*s", slash == path ? 1 : (int)(slash - path), path);
    return parent;
}

void descriptor_close(int *descriptor) {
    int saved = errno;
    if (*descriptor >= 0)
        close(descriptor_take(descriptor));
    errno = saved;
}

int descriptor_take(int *descriptor) {
    int taken = *descriptor;
    *descriptor = -1;
    return taken;
}

status descriptor_read_all(int descriptor, buffer *out) {
    char chunk[16 << 10];
    ssize_t got = 0;
    while (!out->failed && (got = TEMP_FAILURE_RETRY(read(descriptor, chunk, sizeof chunk))) > 0)
        buffer_put(out, (slice){chunk, (size_t)got});
    explicit_bzero(chunk, sizeof chunk);
    return got < 0 ? failure(STATUS_SYSTEM, "%s", strerror(errno)) : buffer_status(out);
}

status descriptor_write_all(int descriptor, slice bytes) {
    while (bytes.length) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data, bytes.length));
        if (written < 0)
            return failure(STATUS_SYSTEM, "%s", strerror(errno));
        bytes = slice_after(bytes, (size_t)written);
    }
    return STATUS_OK;
}

status file_read(const char *path, buffer *out) {
    // O_NONBLOCK: opening a FIFO must not hang.
    CLEANUP(descriptor_close) int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat about;
    if (file < 0 || fstat(file, &about) < 0)
        return failure_errno("cannot read %s", path);
    if (!S_ISREG(about.st_mode) && strcmp(path, "/dev/null") != 0)
        return failure(STATUS_INVALID, "cannot read %s: it is not a regular file", path);
    status result = descriptor_read_all(file, out);
    return result ? failure(result, "cannot read %s: %s", path, status_message()) : STATUS_OK;
}

static status write_and_rename(int file, const char *draft, const char *path, slice contents, mode_t mode) {
    if (descriptor_write_all(file, contents))
        return failure(STATUS_SYSTEM, "cannot write %s: %s", path, status_message());
    if (fchmod(file, mode) < 0 || fsync(file) < 0 || rename(draft, path) < 0)
        return failure_errno("cannot write %s", path);
    return STATUS_OK;
}

status file_replace(const char *path, slice contents, mode_t mode) {
    file_path real, draft;
    if (realpath(path, real.text))
        path = real.text;
    file_path parent = file_path_parent(path);
    TRY(file_make_folders(parent.text));
    TRY(file_path_format(&draft, "%s.new-XXXXXX", path));
    CLEANUP(descriptor_close) int file = mkostemp(draft.text, O_CLOEXEC);
    if (file < 0)
        return failure_errno("cannot write in %s", parent.text);
    status result = write_and_rename(file, draft.text, path, contents, mode);
    if (result) {
        unlink(draft.text);
        return result;
    }
    // The rename lasts only once the folder is on disk. Some file systems cannot sync a folder.
    CLEANUP(descriptor_close) int folder = open(parent.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || (fsync(folder) < 0 && errno != EINVAL))
        return failure_errno("cannot sync %s", parent.text);
    return STATUS_OK;
}

status file_make_folders(const char *path) {
    file_path partial;
    TRY(file_path_format(&partial, "%s/", path));
    for (char *slash = partial.text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(partial.text, F_OK) < 0 && mkdir(partial.text, 0700) < 0 && errno != EEXIST)
            return failure(
                STATUS_SYSTEM,
                "cannot make the folder %s: %s; make it writable, or set STILE_HOME to a folder that is",
                partial.text, strerror(errno));
        *slash = '/';
    }
    return STATUS_OK;
}

status file_lock(const char *path, int *descriptor) {
    // The file itself is replaced by each change, so the lock is a file beside it.
    file_path lock;
    TRY(file_path_format(&lock, "%s.lock", path));
    TRY(file_make_folders(file_path_parent(path).text));
    CLEANUP(descriptor_close) int file = open(lock.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file < 0 || TEMP_FAILURE_RETRY(flock(file, LOCK_EX)) < 0)
        return failure_errno("cannot lock %s", lock.text);
    *descriptor = descriptor_take(&file);
    return STATUS_OK;
}

uint64_t file_stamp(const char *path) {
    struct stat about;
    if (stat(path, &about) < 0)
        return 0;
    const uint64_t parts[] = {about.st_ino, (uint64_t)about.st_size, (uint64_t)about.st_ctim.tv_sec,
                              (uint64_t)about.st_ctim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < COUNT(parts); i++)
        stamp = (stamp + parts[i]) * 0x9e3779b97f4a7c15;
    return stamp ? stamp : 1;
}
