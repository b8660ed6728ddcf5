// A line about a path that changes nothing would leave its owner thinking that it did.
#include "base/os/terminal.h"
#include "run/files/file_survey.h"

// Why the line has no effect, or NULL. `found` decides for its path.
typedef const char *line_check(const file_survey *self, const path_walk *walk, const mount_entry *found);

static const char *check_write(const file_survey *self, const path_walk *walk, const mount_entry *found) {
    if (found->role != MOUNT_WRITE && holds_find(&self->holds, walk->real.text))
        return "there is no such path, and the folder around it is held; make the file first";
    return mount_get_view(found) == VIEW_WRITABLE ? NULL
           : walk->kind == PATH_ABSENT ? "there is no such path; end it with a slash to have a folder made"
                                       : "another line, or stile's own need, keeps the path from the command";
}

static const char *check_read(const file_survey *self, const path_walk *walk, const mount_entry *found) {
    (void)self;
    return walk->kind == PATH_ABSENT ? "there is no such path"
           : mount_conceals(found) && found->role != MOUNT_STATE
               ? "a `hide` line, or stile's own need, keeps the path from the command"
               : NULL;
}

static const char *check_read_only(const file_survey *self, const path_walk *walk, const mount_entry *found) {
    (void)self;
    if ((mount_get_view(found) == VIEW_HIDDEN || found->is_locked) && walk->kind != PATH_ABSENT)
        return "the path is hidden; a `read` line would show it";
    return found->role == MOUNT_WRITE && strcmp(found->path, walk->real.text) == 0
               ? "a `write` line names the same path"
               : NULL;
}

static const char *check_hold(const file_survey *self, const path_walk *walk, const mount_entry *found) {
    if (!self->has_monitor || holds_find(&self->holds, walk->real.text) || found->role == MOUNT_GUARDED)
        return NULL;
    return mount_get_view(found) == VIEW_WRITABLE
               ? "a `write` line names the same path"
               : "the command cannot change that path for you; hold a path within a `write` folder";
}

static const char *check_socket(const file_survey *self, const path_walk *walk, const mount_entry *found) {
    (void)self, (void)walk;
    return found->role == MOUNT_SOCKET ? NULL : "there is no socket there; start its server first";
}

void survey_report_idle_lines(const file_survey *self, const rule_files *rules) {
    const struct {
        const char *keyword;
        const text_list *paths;
        line_check *check;
    } kinds[] = {{"write", &rules->writable, check_write},
                 {"read", &rules->readable, check_read},
                 {"readonly", &rules->read_only, check_read_only},
                 {"hold", &rules->held, check_hold},
                 {"socket", &rules->sockets, check_socket}};
    for (size_t kind = 0; kind < COUNT(kinds); kind++) {
        for (size_t i = 0; i < kinds[kind].paths->count; i++) {
            const char *written = kinds[kind].paths->items[i];
            file_path path;
            CLEANUP(path_walk_free) path_walk walk = {0};
            if (text_list_has(&rules->from_presets, written) ||
                survey_locate(self, slice_of(written), self->project.text, &path) ||
                path_walk_follow(path.text, &walk))
                continue;
            // A relative path may be meant for the owner's other projects.
            bool is_elsewhere = walk.kind == PATH_ABSENT && !strchr("/~", *written) &&
                                !holds_find(&self->holds, walk.real.text);
            const char *cause = kinds[kind].check(self, &walk, mounts_find(&self->mounts, walk.real.text));
            if (cause && !is_elsewhere)
                terminal_notice("warning: `%s %s` has no effect: %s", kinds[kind].keyword, written, cause);
        }
    }
}
