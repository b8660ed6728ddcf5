// bubblewrap is given paths, and follows links in them. An agent of another run could put a link in the place
// of a folder after the survey, so what was really mounted is checked before the command starts.
#include "run/mounts/mounts.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool examine(const char *root, const char *path, struct statx *out) {
    CLEANUP(descriptor_close) int file = file_open_exact_under(root, path, O_PATH);
    return file >= 0 && statx(file, "", AT_EMPTY_PATH, STATX_INO, out) == 0;
}

static bool is_in_place(const char *sandbox, const mount_entry *item) {
    struct statx outside, inside;
    if (!examine("/", item->source ? item->source : item->path, &outside) ||
        !examine(sandbox, item->path, &inside))
        return false;
    // Linux before 5.8 does not report STATX_ATTR_MOUNT_ROOT, and there it is assumed.
    bool is_mount = (inside.stx_attributes | ~inside.stx_attributes_mask) & STATX_ATTR_MOUNT_ROOT;
    return is_mount && inside.stx_ino == outside.stx_ino && inside.stx_dev_major == outside.stx_dev_major &&
           inside.stx_dev_minor == outside.stx_dev_minor;
}

static bool shows_the_hosts(const mount_entry *item) {
    mount_view view = mount_get_view(item);
    return (view == VIEW_READ_ONLY || view == VIEW_WRITABLE || view == VIEW_LAYER) &&
           item->kind != PATH_ABSENT && item->role != MOUNT_TEXT && item->role != MOUNT_LINK &&
           item->role != MOUNT_COPY;
}

status mounts_check(const mounts *self, pid_t inside) {
    char sandbox[64];
    text_format(sandbox, sizeof sandbox, "/proc/%d/root", inside);
    for (const mount_entry *item = self->items; item < self->items + self->count; item++)
        if (shows_the_hosts(item) && !is_in_place(sandbox, item))
            return failure(STATUS_REFUSED, MOUNTS_MOVED_MESSAGE, item->path);
    return STATUS_OK;
}
