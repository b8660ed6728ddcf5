#include "run/files/lock.h"

#include <unistd.h>

enum { COPIED_SIZE_MAX = 1 << 20 };

static void lock_survey_free(lock_survey *self) {
    text_list *lists[] = {&self->base, &self->shared, &self->reach, &self->stores, &self->visited};
    for (size_t i = 0; i < COUNT(lists); i++)
        text_list_free(lists[i]);
}

static status note_store(lock_survey *self, const char *path) {
    text_list_add(&self->stores, slice_of(file_path_name(path)));
    return text_list_status(&self->stores);
}

static status note_shared(lock_survey *self, const char *path) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(path_walk_follow(path, &walk));
    text_list_add(&self->shared, slice_of(walk.real.text));
    return text_list_status(&self->shared);
}

// Other projects lie beside this one, and an agent's folder has their history.
static status find_shared(lock_survey *self) {
    const mounts *table = &self->survey->mounts;
    for (const mount_entry *each = table->items; each < table->items + table->count; each++)
        if (each->role == MOUNT_STATE || each->role == MOUNT_OTHER_AGENT || each->role == MOUNT_FRESH)
            text_list_add(&self->shared, slice_of(each->path));
    text_list_add(&self->shared, slice_of(file_path_parent(self->survey->project.text).text));
    return lock_visit_listed(self, "shared", note_shared);
}

static status show_base(lock_survey *self, const char *path) {
    file_path real;
    if (!realpath(path, real.text))
        return STATUS_OK;
    text_list_add(&self->base, slice_of(real.text));
    TRY(text_list_status(&self->base));
    return mounts_add(&self->survey->mounts, (mount_entry){path, .role = MOUNT_TOOL});
}

static status lock_if_someones(lock_survey *self, const char *path) {
    struct stat about;
    bool is_someones = lstat(path, &about) == 0 && S_ISDIR(about.st_mode) &&
                       ((about.st_uid && about.st_uid == geteuid()) || lock_is_repository(path));
    return is_someones ? mounts_add(&self->survey->mounts, (mount_entry){path, .role = MOUNT_LOCKED})
                       : STATUS_OK;
}

// A package is root's. That tells nothing to root itself, or of a drive that is mounted there.
static status show_if_package(lock_survey *self, const char *path) {
    struct stat about, around;
    if (stat(path, &about) < 0 || stat(file_path_parent(path).text, &around) < 0 || !S_ISDIR(about.st_mode) ||
        about.st_uid != 0 || lock_is_repository(path))
        return STATUS_OK;
    if ((geteuid() == 0 || about.st_dev != around.st_dev) && !lock_has_any(path, "bin"))
        return STATUS_OK;
    TRY(lock_show(self, path));
    return lock_visit_folder(self, path, lock_if_someones);
}

static status show_packages(lock_survey *self, const char *folder) {
    TRY(mounts_add(&self->survey->mounts, (mount_entry){folder, .role = MOUNT_LOCKED}));
    return lock_visit_folder(self, folder, show_if_package);
}

// The owner's start-up files often export keys, so they stay locked. But /etc/profile resets PATH, and agents
// run their commands in a login shell.
static status supply_profile(lock_survey *self) {
    static const char text[] =
        "# stile's lock leaves your own start-up files out.\n"
        "[ -z \"${" LOCK_PATH_VARIABLE "-}\" ] || export PATH=\"$" LOCK_PATH_VARIABLE "\"\n"
        "[ -z \"${BASH_VERSION-}\" ] || [ ! -r ~/.bashrc ] || . ~/.bashrc\n";
    CLEANUP(path_walk_free) path_walk walk = {0};
    file_path path;
    if (survey_locate(self->survey, SLICE("~/.profile"), "", &path) || path_walk_follow(path.text, &walk) ||
        lock_is_covered(self, walk.real.text, MOUNT_READ))
        return STATUS_OK;
    return mounts_add(&self->survey->mounts,
                      (mount_entry){path.text, MOUNT_COPY, ABSENT_HOLD_FILE, .text = text});
}

static void lock_layers(lock_survey *self) {
    mounts *table = &self->survey->mounts;
    for (mount_entry *each = table->items; each < table->items + table->count; each++) {
        if (each->role == MOUNT_READ)
            each->stays_read_only = lock_is_covered(self, each->path, MOUNT_READ_ONLY);
        if (mount_get_view(each) == VIEW_LAYER)
            each->is_locked =
                survey_holds_home(self->survey, each->path) ||
                !(lock_is_shown(self, each->path) || lock_is_covered(self, each->path, MOUNT_READ));
    }
}

status survey_lock(file_survey *survey, const file_plan_options *options) {
    CLEANUP(lock_survey_free) lock_survey self = {.survey = survey};
    TRY(agent_reach_list(survey->reach, &self.reach));
    file_path stores;
    TRY(file_path_format(&stores, "%s/homes", survey->reach.home->state.text));
    TRY(lock_visit_folder(&self, stores.text, note_store));
    TRY(find_shared(&self));
    TRY(lock_visit_listed(&self, "base", show_base));
    TRY(lock_visit_listed(&self, "mixed", show_packages));
    TRY(lock_visit_listed(&self, "toolchain", lock_show));
    TRY(lock_visit_listed(&self, "settings", lock_show_settings));
    TRY(lock_show_programs(&self, options->command));
    TRY(lock_show_git(&self));
    TRY(lock_show_agents(&self, options->rules));
    TRY(supply_profile(&self));
    lock_layers(&self);
    return STATUS_OK;
}

// As without `lock`, a `read` line leaves a folder such as ~/src read-only.
static bool suits_a_layer(const file_survey *self, const mount_entry *item, const mount_entry *around) {
    struct stat about, top;
    bool is_plain =
        strcmp(around->path, self->user_home.text) == 0 && item->path[strlen(around->path) + 1] != '.';
    return !(item->role == MOUNT_READ && is_plain) && stat(item->path, &about) == 0 &&
           S_ISDIR(about.st_mode) && about.st_uid == geteuid() && access(item->path, R_OK | X_OK) == 0 &&
           stat(around->path, &top) == 0 && (about.st_dev == top.st_dev || !survey_is_foreign(item->path));
}

static bool suits_a_copy(const mount_entry *item) {
    struct stat about;
    return item->text || (stat(item->path, &about) == 0 && about.st_size <= COPIED_SIZE_MAX &&
                          access(item->path, R_OK) == 0);
}

static void settle_copy(mount_entry *item, const mount_entry *around, bool is_private) {
    mount_settle_absence(item);
    item->is_cut_out = is_private && suits_a_copy(item);
    if (item->is_cut_out)
        return;
    item->role = item->text ? MOUNT_TEXT : MOUNT_TOOL;
    if (item->text)
        item->copy = around->role == MOUNT_FRESH ? TEXT_PLAIN : TEXT_BOUND;
}

status survey_settle_lock(file_survey *self) {
    mounts *table = &self->mounts;
    for (mount_entry *item = table->items + 1; item < table->items + table->count; item++) {
        const mount_entry *around = mounts_find_around(table, item);
        bool is_private = around->is_locked && !item->stays_read_only;
        if (item->role == MOUNT_LINK)
            item->is_cut_out = around->is_locked;
        else if (item->role == MOUNT_COPY)
            settle_copy(item, around, is_private);
        else if ((item->role == MOUNT_TOOL || item->role == MOUNT_READ) && is_private &&
                 suits_a_layer(self, item, around))
            item->role = MOUNT_PART;
    }
    return mounts_resettle(table);
}
