#include "run/files/file_plan.h"

#include "base/os/sealed_file.h"
#include "base/os/signals.h"
#include "base/os/terminal.h"
#include "base/words.h"
#include "run/files/file_survey.h"
#include "run/files/keyring_filter.h"
#include "run/mounts/file_map.h"
#include "run/mounts/mount_points.h"
#include "run/mounts/placeholders.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

struct file_plan {
    file_survey survey;
    placeholders placeholders;
    int *descriptors; // for bubblewrap to read
    size_t descriptor_count;
    bool sets_modes;
};

static status find_places(file_survey *survey, const home *where) {
    if (!realpath(".", survey->workspace.text) || !realpath(where->project.text, survey->project.text))
        return failure_errno("cannot find the working directory");
    const char *user_home = getenv("HOME");
    if (!user_home || *user_home != '/' || !realpath(user_home, survey->user_home.text))
        survey->user_home.text[0] = '\0';
    // The owner's credentials stay where they are when HOME is unset or changed.
    const struct passwd *account = getpwuid(geteuid());
    if (!account || *account->pw_dir != '/' || !realpath(account->pw_dir, survey->account_home.text) ||
        strcmp(survey->account_home.text, survey->user_home.text) == 0)
        survey->account_home.text[0] = '\0';
    return STATUS_OK;
}

static status survey_all(file_survey *survey, const file_plan_options *options) {
    if (options->started_reader) {
        survey->reader = *options->started_reader;
        *options->started_reader = (reader){0};
    }
    survey->all_files = options->all_files;
    survey->has_monitor = options->has_monitor;
    survey->reviews = options->reviews;
    survey->locks = policy_get_settings(options->rules->policy)->is_locked && !options->all_files;
    survey->reach = (agent_reach){options->home, options->rules};
    TRY(find_places(survey, options->home));
    survey->has_layers = options->has_layers && survey->user_home.text[0] && survey->user_home.text[1];
    TRY(survey_host(survey, options->rules));
    TRY(survey_system_settings(survey, options->rules->policy));
    TRY(survey_find_git_settings(survey));
    TRY(survey_writable(survey, options));
    TRY(survey_listed(survey));
    for (size_t i = 0; i < options->rules->hidden.count; i++)
        TRY(survey_hidden(survey, slice_of(options->rules->hidden.items[i])));
    TRY(survey_settings(survey, options->rules));
    for (size_t i = 0; options->still_held && i < options->still_held->count; i++)
        TRY(survey_hold(survey, options->still_held->items[i], HELD_FILES, (mount_entry){0}));
    TRY(survey_other_agents(survey, options));
    TRY(survey_own(survey, options));
    TRY(survey->locks ? survey_lock(survey, options) : STATUS_OK);
    reader_stop(&survey->reader);
    TRY(mounts_settle(&survey->mounts));
    TRY(survey->locks ? survey_settle_lock(survey) : STATUS_OK);
    TRY(survey->reviews ? survey_review(survey, options->home) : STATUS_OK);
    TRY(survey->has_layers ? survey_split_layers(survey) : STATUS_OK);
    TRY(survey_private_files(survey, options->rules));
    holds_settle(&survey->holds, &survey->mounts);
    TRY(survey_check_workspace(survey));
    return survey_key_files(survey, options);
}

status file_plan_new(const file_plan_options *options, file_plan **out) {
    HELD_SIGNALS before = signals_hold(); // so that the survey's reader is gone before this process is
    OWNED(file_plan_free) file_plan *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    if (survey_all(&self->survey, options))
        return STATUS_INVALID;
    *out = TAKE(self);
    return STATUS_OK;
}

void file_plan_report_idle_lines(const file_plan *self) {
    survey_report_idle_lines(&self->survey, self->survey.reach.rules);
}

file_layout file_plan_get_layout(file_plan *self) {
    file_survey *survey = &self->survey;
    return (file_layout){&survey->mounts,      &survey->holds,    &survey->state_files,
                         &survey->git_folders, &survey->reviewed, &survey->obeyed,
                         survey->has_layers,   survey->locks,     &survey->keys};
}

status file_plan_adjust_environment(const file_plan *self, json_t *environment) {
    return survey_adjust_environment(&self->survey, environment);
}

bool file_plan_shows(const file_plan *self, const char *path) {
    return mount_shows_hosts_files(mounts_find(&self->survey.mounts, path));
}

bool file_plan_passes_socket(const file_plan *self, const char *path) {
    return survey_passes_socket(&self->survey, path);
}

status file_plan_add_socket(file_plan *self, const char *source, const char *inside) {
    file_path real;
    return realpath(source, real.text) ? mounts_add_moved_socket(&self->survey.mounts, real.text, inside)
                                       : failure_errno("cannot find %s", source);
}

const git_habits *file_plan_get_git_habits(const file_plan *self) {
    return &self->survey.git_habits;
}

status file_plan_mask(file_plan *self, const char *path, const char *text) {
    const mount_entry *around = mounts_find(&self->survey.mounts, path);
    // The mask's text is made from the file. A hidden file gets no mask, or a planted link could bring its
    // contents into view.
    if (!file_plan_shows(self, path) || (around->role == MOUNT_WRITE && strcmp(around->path, path) == 0))
        return STATUS_OK;
    TRY(mounts_cover(&self->survey.mounts, path, slice_of(text), false));
    holds_settle(&self->survey.holds, &self->survey.mounts);
    return STATUS_OK;
}

status file_plan_mask_keys(file_plan *self, key_mask mask) {
    return survey_mask_keys(&self->survey, mask);
}

status file_plan_substitute(file_plan *self, const char *path, const char *text) {
    file_path folder, real;
    if (!realpath(file_path_parent(path).text, folder.text))
        return failure_errno("cannot find %s", path);
    TRY(file_path_format(&real, "%s%s", folder.text, strrchr(path, '/')));
    return mounts_cover(&self->survey.mounts, real.text, slice_of(text), true);
}

static bool is_over_a_layer(const mounts *table, const mount_entry *item) {
    return mount_get_view(mounts_find_around(table, item)) == VIEW_LAYER;
}

status file_plan_supply(file_plan *self, const char *in_home, slice contents) {
    mounts *table = &self->survey.mounts;
    file_path path;
    TRY(file_path_format(&path, "%s/%s", self->survey.user_home.text, in_home));
    const mount_entry *around = mounts_find(table, path.text);
    return around->role == MOUNT_CREDENTIAL && is_over_a_layer(table, around)
               ? mounts_cover(table, path.text, contents, true)
               : STATUS_OK;
}

// The heading under which file_plan_describe lists a mount. NULL for those that it leaves out: anchors, links
// and stile's own read-only texts.
static const char *label_of(const mounts *table, const mount_entry *item) {
    static const char *const labels[] = {[VIEW_WRITABLE] = "writable",
                                         [VIEW_LAYER] = "home",
                                         [VIEW_FRESH] = "private",
                                         [VIEW_READ_ONLY] = "read-only",
                                         [VIEW_HIDDEN] = "hidden"};
    if (item->is_reviewed)
        return "held";
    if (mount_is_locked(item))
        return "locked";
    if (item->role == MOUNT_COPY || (item->role == MOUNT_PART && mounts_find_around(table, item)->is_locked))
        return labels[VIEW_LAYER];
    if (item->copy)
        return labels[VIEW_FRESH];
    if (item->role == MOUNT_ANCHOR || item->role == MOUNT_LINK || item->role == MOUNT_TEXT ||
        item->role == MOUNT_PART || (item->kind == PATH_ABSENT && !item->if_absent))
        return NULL;
    return item->role == MOUNT_SOCKET ? "socket" : labels[mount_get_view(item)];
}

static void describe_path(const char *label, const char *path, buffer *out) {
    buffer_printf(out, "  %-10s ", label);
    terminal_escape(slice_of(path), out);
    buffer_put_byte(out, '\n');
}

void file_plan_describe(const file_plan *self, buffer *out) {
    static const char *const order[] = {"locked",    "writable", "home",   "private",
                                        "read-only", "hidden",   "socket", "held"};
    const mounts *table = &self->survey.mounts;
    for (size_t i = 0; i < COUNT(order); i++)
        for (const mount_entry *item = table->items; item < table->items + table->count; item++)
            if (slice_is(slice_of(label_of(table, item)), order[i]))
                describe_path(order[i], item->path, out);
    for (size_t i = 0; i < self->survey.holds.count; i++)
        describe_path("held", self->survey.holds.items[i].path, out);
    if (self->survey.locks)
        buffer_put_text(out,
                        "  What lies in a locked folder and is not listed is locked away; to show it: stile "
                        "read PATH --project\n");
}

#define PUT(arguments, ...) put_words(arguments, (const char *const[]){__VA_ARGS__, NULL})

static void put_words(buffer *arguments, const char *const *words) {
    for (; *words; words++)
        words_put(arguments, *words);
}

// Takes the descriptor.
static status put_descriptor(file_plan *self, const char *option, int descriptor, buffer *arguments) {
    CLEANUP(descriptor_close) int file = descriptor;
    int *grown =
        arena_grow(&self->survey.mounts.memory, self->descriptors, self->descriptor_count, sizeof *grown);
    if (!grown)
        return failure_memory();
    self->descriptors = grown;
    if (fcntl(file, F_SETFD, 0) < 0)
        return failure_errno("cannot pass a file to bubblewrap");
    buffer_printf(arguments, "%s%c%d%c", option, '\0', file, '\0');
    grown[self->descriptor_count++] = descriptor_take(&file);
    return STATUS_OK;
}

static status put_text(file_plan *self, const char *option, const char *path, slice text, buffer *arguments) {
    int file = -1;
    TRY(sealed_file_make(text, &file));
    TRY(put_descriptor(self, option, file, arguments));
    PUT(arguments, path);
    return STATUS_OK;
}

static bool is_hidden_folder(const mount_entry *item) {
    return mount_get_view(item) == VIEW_HIDDEN && item->kind == PATH_FOLDER && !item->is_cut_out;
}

static void put_mode(const file_plan *self, const char *mode, buffer *arguments) {
    if (self->sets_modes)
        PUT(arguments, "--perms", mode);
}

static void put_empty_folder(const file_plan *self, const char *path, buffer *arguments) {
    put_mode(self, slice_ends_with(slice_of(path), SLICE("/tmp")) ? "1777" : "0700", arguments);
    PUT(arguments, "--tmpfs", path);
}

static status put_mount(file_plan *self, const mount_entry *item, buffer *arguments) {
    mount_view view = mount_get_view(item);
    static const char *const copies[] = {
        [TEXT_READ_ONLY] = "--ro-bind-data", [TEXT_BOUND] = "--bind-data", [TEXT_PLAIN] = "--file"};
    if (item->role == MOUNT_TEXT && item->copy)
        put_mode(self, "0600", arguments);
    if (item->role == MOUNT_TEXT)
        return put_text(self, copies[item->copy], item->path,
                        item->size ? (slice){item->text, item->size} : slice_of(item->text), arguments);
    // bubblewrap's own root is an empty folder.
    if (item->is_cut_out || (item->role == MOUNT_LOCKED && !item->path[1]))
        return STATUS_OK;
    if (item->role == MOUNT_LINK)
        PUT(arguments, "--symlink", item->text, item->path);
    else if (item->role == MOUNT_PROC || item->role == MOUNT_DEV)
        PUT(arguments, item->role == MOUNT_PROC ? "--proc" : "--dev", item->path);
    else if (item->kind == PATH_ABSENT)
        return STATUS_OK;
    else if (view == VIEW_FRESH || is_hidden_folder(item))
        put_empty_folder(self, item->path, arguments);
    else if (view == VIEW_HIDDEN) // empty rather than unreadable, which would stop some tools
        return put_text(self, copies[TEXT_READ_ONLY], item->path, SLICE(""), arguments);
    else
        PUT(arguments, view == VIEW_READ_ONLY ? "--ro-bind" : "--bind",
            item->source ? item->source : item->path, item->path);
    return STATUS_OK;
}

// Leaves the item absent only if the command could not create it either.
static status make_if_absent(file_plan *self, mount_entry *item) {
    if (item->if_absent == ABSENT_SKIP)
        return STATUS_OK;
    bool is_file = item->if_absent == ABSENT_HOLD_FILE;
    if (item->if_absent == ABSENT_MAKE_FOLDER)
        TRY(file_make_folders_exact(item->path));
    // A folder that was just made is held too, since it may really be another run's placeholder.
    const char *contents = item->text ? item->text : "";
    status result = placeholders_hold(&self->placeholders, item->path, is_file ? contents : NULL);
    if (result)
        return result == STATUS_REFUSED ? STATUS_OK : result;
    if (item->kind == PATH_ABSENT)
        item->kind = is_file ? PATH_FILE : PATH_FOLDER;
    return STATUS_OK;
}

static status make_mount_point(const file_plan *self, const mount_entry *item, int notices) {
    const mount_entry *around = mounts_find_around(&self->survey.mounts, item);
    const hold *held =
        mount_get_view(around) == VIEW_WRITABLE ? holds_find(&self->survey.holds, item->path) : NULL;
    const char *top = held ? held->path : around->path;
    if (item->kind == PATH_ABSENT || item->is_cut_out || !(held || around->source) ||
        survey_is_reviewed(&self->survey, item->path) || strcmp(top, item->path) == 0)
        return STATUS_OK;
    CLEANUP(descriptor_close) int root = file_open_exact(held ? top : around->source, O_PATH | O_DIRECTORY);
    tree_path where = tree_path_format(root, "%s", item->path + strlen(top));
    return mount_point_make(&where, item->kind == PATH_FOLDER, top, notices);
}

static status put_map(file_plan *self, buffer *arguments) {
    CLEANUP(buffer_free) buffer map = {0};
    file_map_write(&self->survey.mounts, &self->survey.holds, &map);
    TRY(buffer_status(&map));
    return put_text(self, "--file", FILE_MAP_PATH, buffer_view(&map), arguments);
}

status file_plan_prepare(file_plan *self, bool sets_modes, int notices, buffer *arguments) {
    self->sets_modes = sets_modes;
    mount_entry *first = self->survey.mounts.items, *end = first + self->survey.mounts.count;
    for (mount_entry *item = first; item < end; item++)
        TRY(make_if_absent(self, item));
    for (mount_entry *item = first; item < end; item++) {
        if (!survey_is_reviewed(&self->survey, item->path) &&
            ((item->role == MOUNT_ANCHOR && access(item->path, F_OK) < 0) ||
             (item->role != MOUNT_SOCKET && placeholders_may_be_anothers(item->path))))
            item->kind = PATH_ABSENT;
        TRY(make_mount_point(self, item, notices));
        TRY(put_mount(self, item, arguments));
    }
    TRY(put_map(self, arguments));
    // Hidden folders become read-only last, because mount points had to be made in them first. In the private
    // home a tool may keep things of its own in a folder of credentials, as ssh does.
    for (const mount_entry *item = first; item < end; item++)
        if (is_hidden_folder(item) &&
            !(item->role == MOUNT_CREDENTIAL && is_over_a_layer(&self->survey.mounts, item)))
            PUT(arguments, "--remount-ro", item->path);
    PUT(arguments, "--chdir", self->survey.workspace.text);
    int filter = -1;
    TRY(keyring_filter_make(&filter));
    TRY(put_descriptor(self, "--seccomp", filter, arguments));
    return buffer_status(arguments);
}

status file_plan_check(const file_plan *self, pid_t first) {
    return mounts_check(&self->survey.mounts, first);
}

void file_plan_release(file_plan *self) {
    placeholders_release(&self->placeholders);
}

void file_plan_clear_up(file_plan *self) {
    mounts *table = &self->survey.mounts;
    for (mount_entry *item = table->items; item < table->items + table->count; item++)
        if (!(mount_conceals(item) && is_over_a_layer(table, item)) && make_if_absent(self, item))
            break;
    file_plan_release(self);
}

void file_plan_free(file_plan *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->descriptor_count; i++)
        descriptor_close(&self->descriptors[i]);
    mounts_free(&self->survey.mounts);
    reader_stop(&self->survey.reader);
    git_habits_free(&self->survey.git_habits);
    holds_free(&self->survey.holds);
    arena_free(&self->survey.keys.memory);
    text_list *lists[] = {
        &self->survey.git_settings, &self->survey.git_folders,  &self->survey.state_files,
        &self->survey.local_names,  &self->survey.reviewed,     &self->survey.obeyed,
        &self->survey.bare.state,   &self->survey.bare.history, &self->survey.bare.settings};
    for (size_t i = 0; i < COUNT(lists); i++)
        text_list_free(lists[i]);
    free(self);
}
