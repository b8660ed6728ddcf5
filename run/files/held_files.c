// Which paths can be held. The command gets a copy of each, so there is a limit to their size.
#include "base/os/terminal.h"
#include "base/os/tree_walk.h"
#include "run/files/file_survey.h"

#include <fcntl.h>
#include <unistd.h>

enum { FILES_MAX = 20000, MIB_MAX = 256 };

typedef struct {
    const char *top;
    const text_list *live;
    uint64_t files, bytes;
} measure;

static status add_up(void *context, const tree_entry *entry) {
    measure *self = context;
    file_path path;
    struct stat about;
    if (file_path_format(&path, "%s%s", self->top, entry->path) || text_list_has(self->live, path.text))
        return STATUS_WAITING;
    if (entry->type == DT_REG && fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) == 0)
        self->bytes += (uint64_t)about.st_size;
    if (entry->type == DT_UNKNOWN || faccessat(entry->folder, entry->name, R_OK, AT_SYMLINK_NOFOLLOW) < 0)
        return failure(STATUS_REFUSED, "%s cannot be read", path.text);
    if (++self->files > FILES_MAX || self->bytes >> 20 >= MIB_MAX)
        return failure(STATUS_TOO_LARGE, "it has over %d files or %d MiB", FILES_MAX, MIB_MAX);
    return STATUS_OK;
}

// Only those that the command could write are measured.
static bool may_be_writable(const file_survey *self, const char *path) {
    for (const mount_entry *each = self->mounts.items; each < self->mounts.items + self->mounts.count; each++)
        if (mount_get_view(each) == VIEW_WRITABLE && path_is_within(path, each->path))
            return true;
    return false;
}

static bool can_be_copied(const file_survey *self, const char *real) {
    if (path_is_within(self->workspace.text, real))
        return false;
    if (!may_be_writable(self, real) ||
        !tree_walk(AT_FDCWD, real, add_up, &(measure){real, &self->holds.live, 0, 0}))
        return true;
    terminal_notice("warning: %s is read-only and not held, since %s", real, status_message());
    return false;
}

status survey_hold(file_survey *self, const char *path, held_kind kind, mount_entry placeholder) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(path_walk_follow_near(&self->mounts.passed, path, &walk));
    if (walk.kind == PATH_BARRED)
        return STATUS_OK;
    if (survey_is_reviewed(self, walk.real.text)) {
        text_list_add(&self->obeyed, slice_of(walk.real.text));
        return text_list_status(&self->obeyed);
    }
    placeholder.path = path;
    placeholder.role = MOUNT_GUARDED;
    if (!self->has_monitor || (kind != HELD_MODULE_HOOKS && !can_be_copied(self, walk.real.text)))
        return mounts_add(&self->mounts, placeholder);
    TRY(mounts_note_links(&self->mounts, &walk, MOUNT_GUARDED));
    return holds_add(&self->holds, walk.real.text, kind);
}
