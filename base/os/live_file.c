#include "base/os/live_file.h"

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_removed(int file) {
    struct stat about;
    return fstat(file, &about) == 0 && about.st_nlink == 0;
}

// Until it is locked it looks dead, and may be removed.
int live_file_make(int folder, const char *name) {
    for (;;) {
        CLEANUP(descriptor_close)
        int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file < 0 || TEMP_FAILURE_RETRY(flock(file, LOCK_EX)) < 0)
            return -1;
        if (!is_removed(file))
            return descriptor_take(&file);
    }
}

bool live_file_remove_if_dead(int folder, const char *name) {
    CLEANUP(descriptor_close) int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return errno == ENOENT;
    return flock(file, LOCK_SH | LOCK_NB) == 0 && (is_removed(file) || unlinkat(folder, name, 0) == 0);
}
