#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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

status file_path_make_absolute(const char *path, file_path *out) {
    file_path directory;
    if (*path == '/')
        return file_path_format(out, "%s", path);
    if (!getcwd(directory.text, sizeof directory.text))
        return failure_errno("cannot find the working directory");
    return file_path_format(out, "%s/%s", directory.text, path);
}

status file_path_make_absolute_typed(const char *path, file_path *out) {
    const char *user_home = getenv("HOME");
    if (*path == '~' && (!path[1] || path[1] == '/') && user_home && *user_home == '/')
        return file_path_format(out, "%s%s", user_home, path + 1);
    return file_path_make_absolute(path, out);
}

file_path file_path_parent(const char *path) {
    file_path parent = {"."};
    const char *slash = strrchr(path, '/');
    if (slash)
        text_format(parent.text, sizeof parent.text, "%.*s", slash == path ? 1 : (int)(slash - path), path);
    return parent;
}

const char *file_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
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
    return got < 0 ? failure(STATUS_SYSTEM, "%s", status_error_text(errno)) : buffer_status(out);
}

bool descriptor_read_exactly(int descriptor, size_t count, buffer *out) {
    char *room = count ? buffer_reserve(out, count) : NULL;
    for (size_t done = 0; done < count;) {
        ssize_t got = room ? TEMP_FAILURE_RETRY(read(descriptor, room + done, count - done)) : 0;
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    if (count)
        buffer_commit(out, count);
    return true;
}

status descriptor_write_all(int descriptor, slice bytes) {
    while (bytes.length) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data, bytes.length));
        if (written < 0)
            return failure(STATUS_SYSTEM, "%s", status_error_text(errno));
        bytes = slice_after(bytes, (size_t)written);
    }
    return STATUS_OK;
}

status descriptor_copy_all(int from, int to) {
    ssize_t sent = 0;
    while ((sent = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, 1 << 30))) > 0)
        continue;
    return sent < 0 ? failure(STATUS_SYSTEM, "%s", status_error_text(errno)) : STATUS_OK;
}

descriptor_path descriptor_get_path(int descriptor) {
    descriptor_path path;
    text_format(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

// Takes the descriptor.
static int open_exact_from(int root, const char *real, int flags) {
    CLEANUP(descriptor_close) int at = root;
    for (slice rest = slice_after(slice_of(real), 1); at >= 0;) {
        slice step = slice_cut(&rest, '/');
        char name[NAME_MAX + 1];
        errno = ENAMETOOLONG;
        if (!text_format(name, sizeof name, "%.*s", SLICE_ARGS(step.length ? step : SLICE("."))))
            break;
        int next =
            openat(at, name, (rest.length ? O_PATH | O_DIRECTORY : flags) | O_NOFOLLOW | O_CLOEXEC, 0644);
        if (!rest.length)
            return next;
        descriptor_close(&at);
        at = next;
    }
    return -1;
}

int file_open_exact_under(const char *root, const char *real, int flags) {
    return open_exact_from(open(root, O_PATH | O_DIRECTORY | O_CLOEXEC), real, flags);
}

// A run's start makes thousands of these look-ups, which Linux 5.6 does in one call each. False if the path
// must be walked name by name after all.
static bool open_at_once(int root, const char *path, int flags, int *out) {
    struct open_how how = {.flags = (unsigned)flags | O_NOFOLLOW | O_CLOEXEC,
                           .mode = flags & O_CREAT ? 0644 : 0,
                           .resolve = RESOLVE_NO_SYMLINKS | (root == AT_FDCWD ? 0 : RESOLVE_BENEATH)};
    *out = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    return *out >= 0 || errno == ENOENT;
}

int file_open_exact_at(int root, const char *real, int flags) {
    int file = -1;
    return root >= 0 && real[0] && real[1] && open_at_once(root, real + 1, flags, &file)
               ? file
               : open_exact_from(fcntl(root, F_DUPFD_CLOEXEC, 0), real, flags);
}

int file_open_exact(const char *real, int flags) {
    int file = -1;
    return real[0] == '/' && open_at_once(AT_FDCWD, real, flags, &file)
               ? file
               : file_open_exact_under("/", real, flags);
}

bool file_path_resolve(const char *path, file_path *out) {
    slice text = slice_of(path);
    bool is_plain = *path == '/' && !strstr(path, "//") && !strstr(path, "/./") && !strstr(path, "/../") &&
                    !slice_ends_with(text, SLICE("/")) && !slice_ends_with(text, SLICE("."));
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    CLEANUP(descriptor_close)
    int file = is_plain ? (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how) : -1;
    if (file >= 0)
        return text_format(out->text, sizeof out->text, "%s", path);
    return !(is_plain && errno == ENOENT) && realpath(path, out->text);
}

// O_NONBLOCK: opening a FIFO must not hang.
enum { FOR_READING = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY };

// Takes the descriptor, which is -1 if the file could not be opened.
static status read_regular(int descriptor, const char *path, buffer *out) {
    CLEANUP(descriptor_close) int file = descriptor;
    struct stat about;
    if (file < 0 || fstat(file, &about) < 0)
        return failure_errno("cannot read %s", path);
    if (!S_ISREG(about.st_mode) && strcmp(path, "/dev/null") != 0)
        return failure(STATUS_INVALID, "cannot read %s: it is not a regular file", path);
    status result = descriptor_read_all(file, out);
    return result ? failure(result, "cannot read %s: %s", path, status_message()) : STATUS_OK;
}

status file_read(const char *path, buffer *out) {
    return read_regular(open(path, FOR_READING), path, out);
}

status file_read_exact(const char *real, buffer *out) {
    return read_regular(file_open_exact(real, FOR_READING), real, out);
}

static int make_folder_exact(const char *real, mode_t mode) {
    CLEANUP(descriptor_close) int parent = file_open_exact(file_path_parent(real).text, O_PATH | O_DIRECTORY);
    return parent < 0 ? -1 : mkdirat(parent, file_path_name(real), mode);
}

static status make_folders(const char *path, int (*make)(const char *path, mode_t mode)) {
    file_path partial;
    TRY(file_path_format(&partial, "%s/", path));
    if (access(path, F_OK) == 0)
        return STATUS_OK;
    for (char *slash = partial.text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(partial.text, F_OK) < 0 && make(partial.text, 0700) < 0 && errno != EEXIST)
            return failure(
                STATUS_SYSTEM,
                "cannot make the folder %s: %s; make it writable, or set STILE_HOME to a folder that is",
                partial.text, status_error_text(errno));
        *slash = '/';
    }
    return STATUS_OK;
}

status file_make_folders(const char *path) {
    return make_folders(path, mkdir);
}

status file_make_folders_exact(const char *real) {
    return make_folders(real, make_folder_exact);
}

uint64_t file_stamp_of(const struct stat *about) {
    const uint64_t parts[] = {about->st_ino, (uint64_t)about->st_size, (uint64_t)about->st_ctim.tv_sec,
                              (uint64_t)about->st_ctim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < COUNT(parts); i++)
        stamp = (stamp + parts[i]) * 0x9e3779b97f4a7c15;
    return stamp ? stamp : 1;
}

uint64_t file_stamp(const char *path) {
    struct stat about;
    if (stat(path, &about) < 0)
        return 0;
    if (S_ISREG(about.st_mode) && about.st_mode & S_ISVTX && !about.st_size) {
        errno = ENOENT;
        return 0;
    }
    return file_stamp_of(&about);
}
