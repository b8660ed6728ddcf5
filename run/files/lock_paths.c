// How a path comes to be shown under `lock`.
#include "run/files/lock.h"
#include "run/files/path_lists.h"
#include "run/store/project_store.h"

#include <dirent.h>
#include <unistd.h>

enum { LINK_DEPTH_MAX = 2 }; // as in skills/NAME/SKILL.md

DEFINE_OWNED(DIR, closedir)

bool lock_is_in(const text_list *folders, const char *real) {
    for (size_t i = 0; i < folders->count; i++)
        if (path_is_within(real, folders->items[i]))
            return true;
    return false;
}

static bool has_had_run(const lock_survey *self, const char *folder) {
    store_key key = store_key_of(folder);
    for (size_t i = 0; i < self->stores.count; i++)
        if (strstr(self->stores.items[i], key.text))
            return true;
    return false;
}

// A link that an agent left in one project must not open something else to the runs of another. `end` is
// where the path that has the link leads.
static bool leaves_past_project(const lock_survey *self, const char *link, const char *end) {
    if (lock_is_in(&self->base, link) || lock_is_in(&self->base, end))
        return false;
    for (file_path folder = file_path_parent(link);
         folder.text[1] && !survey_holds_home(self->survey, folder.text) && !path_is_within(end, folder.text);
         folder = file_path_parent(folder.text))
        if (has_had_run(self, folder.text))
            return true;
    return false;
}

bool lock_follow(const lock_survey *self, const char *path, path_walk *out) {
    struct stat about;
    if (*path != '/' || stat(path, &about) < 0 || !(S_ISDIR(about.st_mode) || S_ISREG(about.st_mode)) ||
        path_walk_follow(path, out) || (out->kind != PATH_FOLDER && out->kind != PATH_FILE))
        return false;
    for (size_t i = 0; i < out->link_count; i++)
        if (lock_is_in(&self->reach, out->links[i].path) ||
            leaves_past_project(self, out->links[i].path, out->real.text))
            return false;
    return true;
}

bool lock_is_shared(const lock_survey *self, const char *real) {
    for (size_t i = 0; i < self->shared.count; i++)
        if (path_is_within(self->shared.items[i], real))
            return true;
    return survey_holds_home(self->survey, real);
}

bool lock_is_covered(const lock_survey *self, const char *real, mount_role role) {
    const mounts *table = &self->survey->mounts;
    for (const mount_entry *each = table->items; each < table->items + table->count; each++)
        if (each->role == role && path_is_within(real, each->path))
            return true;
    return false;
}

bool lock_is_shown(const lock_survey *self, const char *real) {
    const mounts *table = &self->survey->mounts;
    size_t shown = 0, locked = 0; // the lengths of the deepest of each
    for (const mount_entry *each = table->items; each < table->items + table->count; each++) {
        size_t *deepest = each->role == MOUNT_TOOL ? &shown : each->role == MOUNT_LOCKED ? &locked : NULL;
        if (deepest && path_is_within(real, each->path))
            *deepest = size_max(*deepest, strlen(each->path));
    }
    return shown && shown >= locked;
}

bool lock_has_any(const char *folder, const char *names) {
    for (slice rest = slice_of(names), name; (name = slice_next_word(&rest)).length;) {
        file_path path;
        if (!file_path_format(&path, "%s/%.*s", folder, SLICE_ARGS(name)) && access(path.text, F_OK) == 0)
            return true;
    }
    return false;
}

bool lock_is_repository(const char *folder) {
    return lock_has_any(folder, ".git .hg .svn .jj");
}

// A repository such as ~/.phpenv is a manager of toolchains, which installs them within itself.
static bool is_dot_folder(const lock_survey *self, const char *folder) {
    return *file_path_name(folder) == '.' && survey_holds_home(self->survey, file_path_parent(folder).text);
}

bool lock_is_in_repository(const lock_survey *self, const char *folder) {
    file_path each;
    if (file_path_format(&each, "%s", folder))
        return true;
    // etckeeper makes /etc one, and an old Homebrew /usr/local.
    for (; each.text[1] && !survey_holds_home(self->survey, each.text) && !lock_is_in(&self->base, each.text);
         each = file_path_parent(each.text))
        if (lock_is_repository(each.text) && !is_dot_folder(self, each.text))
            return true;
    return lock_is_repository(folder);
}

static status add_wish(lock_survey *self, const char *path, const path_walk *walk, mount_role role) {
    // A `readonly` line opens nothing under `lock`, but still binds what is shown.
    bool is_fixed = lock_is_covered(self, walk->real.text, MOUNT_READ_ONLY);
    return mounts_add(&self->survey->mounts, (mount_entry){path, role, .stays_read_only = is_fixed});
}

status lock_show(lock_survey *self, const char *path) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    return lock_follow(self, path, &walk) && !lock_is_shared(self, walk.real.text)
               ? add_wish(self, path, &walk, MOUNT_TOOL)
               : STATUS_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): LINK_DEPTH_MAX bounds it
static status show_links(lock_survey *self, const char *folder, unsigned depth) {
    OWNED(closedir) DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        file_path path;
        if (entry->d_type == DT_REG || slice_list_has(SLICE(".,..,.git"), slice_of(entry->d_name)))
            continue;
        TRY(file_path_format(&path, "%s/%s", folder, entry->d_name));
        TRY(entry->d_type != DT_DIR  ? lock_show(self, path.text)
            : depth < LINK_DEPTH_MAX ? show_links(self, path.text, depth + 1)
                                     : STATUS_OK);
    }
    return STATUS_OK;
}

status lock_show_settings(lock_survey *self, const char *path) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    if (!lock_follow(self, path, &walk) || lock_is_shared(self, walk.real.text))
        return STATUS_OK;
    TRY(add_wish(self, path, &walk, walk.kind == PATH_FILE ? MOUNT_COPY : MOUNT_TOOL));
    return walk.kind == PATH_FOLDER ? show_links(self, walk.real.text, 1) : STATUS_OK;
}

status lock_visit_folder(lock_survey *self, const char *folder, lock_visitor *visit) {
    OWNED(closedir) DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        file_path path;
        if (slice_list_has(SLICE(".,.."), slice_of(entry->d_name)))
            continue;
        TRY(file_path_format(&path, "%s/%s", folder, entry->d_name));
        TRY(visit(self, path.text));
    }
    return STATUS_OK;
}

status lock_visit_listed(lock_survey *self, const char *kind, lock_visitor *visit) {
    path_list paths = path_list_open(kind);
    for (slice written; (written = path_list_next(&paths)).length;) {
        file_path path;
        CLEANUP(globfree) glob_t found = {0};
        if (survey_locate(self->survey, written, "", &path))
            continue; // its variable is not set
        if (!slice_contains(written, '*')) {
            TRY(visit(self, path.text));
            continue;
        }
        TRY(survey_match(file_path_parent(path.text).text, slice_of(file_path_name(path.text)), &found));
        for (size_t i = 0; i < found.gl_pathc; i++)
            TRY(visit(self, found.gl_pathv[i]));
    }
    return STATUS_OK;
}
