// Holds what makes git run a program when the owner next uses it: hooks, settings, and the files that say
// where those are. All that is read here may be an agent's work, so it adds only guards, apart from
// survey_git_folder.
#include "base/os/project.h"
#include "reader/git_settings.h"
#include "run/files/file_survey.h"

#include <dirent.h>
#include <sys/stat.h>

enum { DEPTH_MAX = 12, FILES_MAX = 50000 };

typedef struct {
    file_survey *survey;
    unsigned files;       // how many were read
    file_path git;        // the repository's own folder
    file_path checkout;   // where a relative core.hooksPath starts
    bool worktree_config; // whether git reads config.worktree
    bool is_own;          // the folder's own checkout, and not a worktree or submodule that may come and go
    unsigned modules;     // how many enclose it
    bool uses_checkout;   // the settings that were last read name a path that depends on the checkout
    bool skips_owners;    // the owner's own settings have been read, and name no such path
} repository;

DEFINE_OWNED(DIR, closedir)

static status guard_as(const repository *self, const char *folder, const char *name, held_kind kind,
                       mount_entry placeholder) {
    file_path path;
    TRY(file_path_format(&path, "%s/%s", folder, name));
    return survey_hold(self->survey, path.text, kind, placeholder);
}

static status guard(const repository *self, const char *folder, const char *name, mount_absence if_absent) {
    return guard_as(self, folder, name, HELD_FILES, (mount_entry){.if_absent = if_absent});
}

// Git makes and removes the pointers of worktrees and submodules as it works, so holding them would stop it.
// What they lead to is examined after the run instead.
static status guard_pointer(const repository *self, const char *folder, const char *name,
                            mount_entry placeholder) {
    return self->is_own || !self->survey->has_monitor ? guard_as(self, folder, name, HELD_FILES, placeholder)
                                                      : STATUS_OK;
}

static bool has(const char *folder, const char *name, mode_t type) {
    file_path path;
    struct stat about;
    return file_path_format(&path, "%s/%s", folder, name) == STATUS_OK && stat(path.text, &about) == 0 &&
           (about.st_mode & S_IFMT) == type;
}

static status count_step(repository *self, const char *path, unsigned depth) {
    if (depth > DEPTH_MAX || ++self->files > FILES_MAX)
        return failure(STATUS_INVALID,
                       "git's files are too many or too deep to guard at %s; see what made them", path);
    return STATUS_OK;
}

// What is not a file reads as empty. One that cannot be read may name something that needs a guard. Links are
// followed, as git would follow them.
static status read_if_there(const repository *self, const char *folder, const char *name, buffer *out) {
    file_path path, real;
    TRY(file_path_format(&path, "%s/%s", folder, name));
    out->ceiling = GIT_SETTINGS_SIZE_MAX;
    status result = !has(folder, name, S_IFREG) ? STATUS_OK
                    : file_path_resolve(path.text, &real)
                        ? agent_path_read_real(self->survey->reach.home, real.text, out)
                        : failure_errno("cannot find %s", path.text);
    return result && path_is_replaceable(path.text) ? result : STATUS_OK;
}

static status locate(const repository *self, slice written, const char *base, file_path *out) {
    if (slice_starts_with(written, SLICE("/")) || slice_starts_with(written, SLICE("~/")))
        return survey_locate(self->survey, written, base, out);
    return file_path_format(out, "%s/%.*s", base, SLICE_ARGS(written));
}

// For a file that holds one path. `out` is empty if there is none.
static status read_pointer(const repository *self, const char *folder, const char *name, file_path *out) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(read_if_there(self, folder, name, &text));
    slice written = project_read_pointer(name, buffer_view(&text));
    out->text[0] = '\0';
    return written.length ? locate(self, written, folder, out) : STATUS_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it
static status guard_settings(repository *self, const char *folder, const char *name, unsigned depth) {
    TRY(count_step(self, folder, depth));
    held_kind kind = depth || strcmp(name, "config") != 0 ? HELD_FILES
                     : self->modules                      ? HELD_MODULE_SETTINGS
                                                          : HELD_SETTINGS;
    TRY(guard_as(self, folder, name, kind, (mount_entry){.if_absent = ABSENT_HOLD_FILE}));
    CLEANUP(buffer_free) buffer text = {0};
    TRY(read_if_there(self, folder, name, &text));
    CLEANUP(git_settings_free) git_settings settings = {0};
    status result = git_settings_read(&self->survey->reader, buffer_view(&text), &settings);
    if (result)
        return failure(result, "cannot read %s/%s: %s", folder, name, status_message());
    for (size_t i = 0; i < settings.count; i++) {
        const git_setting *setting = &settings.items[i];
        slice value = setting->value;
        file_path path;
        self->worktree_config |= git_setting_is(setting, "extensions", "worktreeConfig");
        git_habits_note(&self->survey->git_habits, setting);
        if (!value.length)
            continue;
        self->uses_checkout |= git_setting_is(setting, "core", "worktree,hooksPath");
        if (git_setting_is(setting, "core", "worktree")) {
            TRY(locate(self, value, self->git.text, &self->checkout));
        } else if (git_setting_is(setting, "core", "hooksPath")) {
            TRY(locate(self, value, self->checkout.text, &path));
            TRY(guard(self, path.text, "", ABSENT_HOLD_FOLDER));
        } else if (git_setting_is(setting, "include", "path") ||
                   git_setting_is(setting, "includeIf", "path")) {
            TRY(locate(self, value, folder, &path));
            TRY(guard_settings(self, file_path_parent(path.text).text, strrchr(path.text, '/') + 1,
                               depth + 1));
        }
    }
    return STATUS_OK;
}

// Each checkout has its own hooks if core.hooksPath is relative.
static status guard_checkout(repository *self, const char *common) {
    self->worktree_config = false;
    TRY(guard_settings(self, common, "config", 0));
    // The command could write the file first, and have the setting that makes git read it applied later.
    if (self->survey->has_monitor ? self->is_own : self->worktree_config)
        TRY(guard_settings(self, self->git.text, "config.worktree", 0));
    self->uses_checkout = false;
    for (size_t i = 0; i < self->survey->git_settings.count && !self->skips_owners; i++) {
        const char *path = self->survey->git_settings.items[i];
        if (file_stamp(path) && strcmp(path, "/dev/null") != 0)
            TRY(guard_settings(self, file_path_parent(path).text, strrchr(path, '/') + 1, 0));
    }
    self->skips_owners = !self->uses_checkout;
    // Git takes hooks and settings from the folder that `commondir` names. Its placeholder says "./",
    // which changes nothing.
    TRY(guard_pointer(self, self->git.text, "commondir",
                      (mount_entry){.if_absent = ABSENT_HOLD_FILE, .text = "./\n"}));
    return has(self->checkout.text, ".git", S_IFREG)
               ? guard_pointer(self, self->checkout.text, ".git", (mount_entry){0})
               : STATUS_OK;
}

typedef status folder_visitor(repository *self, const char *parent, const char *folder, unsigned depth);

static status visit_folders(repository *self, const char *parent, const char *name, folder_visitor *visit,
                            unsigned depth) {
    file_path path, child;
    TRY(file_path_format(&path, "%s/%s", parent, name));
    OWNED(closedir) DIR *listing = opendir(path.text);
    if (!listing)
        return has(parent, name, S_IFDIR) && path_is_replaceable(path.text)
                   ? failure_errno("cannot list %s", path.text)
                   : STATUS_OK;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        slice found = slice_of(entry->d_name);
        if (slice_is(found, ".") || slice_is(found, "..") || !has(path.text, entry->d_name, S_IFDIR))
            continue;
        TRY(file_path_format(&child, "%s/%s", path.text, entry->d_name));
        TRY(count_step(self, child.text, depth));
        TRY(visit(self, parent, child.text, depth + 1));
    }
    return STATUS_OK;
}

static folder_visitor guard_worktree, guard_module;

static status guard_repository(repository *self, const char *common, unsigned depth) {
    TRY(file_path_format(&self->git, "%s", common));
    TRY(guard_as(self, common, "hooks", self->modules ? HELD_MODULE_HOOKS : HELD_FILES,
                 (mount_entry){.if_absent = ABSENT_HOLD_FOLDER}));
    TRY(guard_checkout(self, common));
    TRY(visit_folders(self, common, "worktrees", guard_worktree, depth));
    return visit_folders(self, common, "modules", guard_module, depth);
}

static status guard_worktree(repository *self, const char *parent, const char *folder, unsigned depth) {
    file_path marker;
    TRY(read_pointer(self, folder, "gitdir", &marker));
    TRY(guard_pointer(self, folder, "gitdir", (mount_entry){0}));
    TRY(holds_add_worktree(&self->survey->holds, folder, marker.text));
    TRY(file_path_format(&self->git, "%s", folder));
    TRY(file_path_format(&self->checkout, "%s",
                         marker.text[0] ? file_path_parent(marker.text).text : folder));
    TRY(guard_checkout(self, parent));
    return visit_folders(self, folder, "modules", guard_module, depth);
}

// A submodule's name may have slashes, so folders that are no repository lie between.
static status guard_module(repository *self, __attribute__((unused)) const char *parent, const char *folder,
                           unsigned depth) {
    if (!has(folder, "config", S_IFREG))
        return visit_folders(self, folder, ".", guard_module, depth);
    TRY(file_path_format(&self->checkout, "%s", folder));
    self->modules++;
    TRY(guard_repository(self, folder, depth));
    self->modules--;
    return STATUS_OK;
}

// `out` is empty if `folder` is no repository.
static status find_git_folder(const repository *self, const char *folder, file_path *out) {
    if (has(folder, ".git", S_IFDIR))
        return file_path_format(out, "%s/.git", folder);
    if (has(folder, "HEAD", S_IFREG) && has(folder, "objects", S_IFDIR) && !has(folder, ".git", S_IFREG))
        return file_path_format(out, "%s", folder);
    TRY(has(folder, ".git", S_IFREG) ? guard(self, folder, ".git", ABSENT_SKIP) : STATUS_OK);
    return read_pointer(self, folder, ".git", out);
}

status survey_git(file_survey *survey, const char *folder) {
    file_path common;
    repository self = {.survey = survey, .is_own = true};
    TRY(find_git_folder(&self, folder, &self.git));
    if (!self.git.text[0])
        return STATUS_OK;
    TRY(read_pointer(&self, self.git.text, "commondir", &common));
    if (!common.text[0])
        common = self.git;
    TRY(file_path_format(&self.checkout, "%s", folder));
    TRY(guard_checkout(&self, common.text));
    TRY(file_path_format(&self.checkout, "%s", folder));
    self.is_own = false;
    TRY(guard_as(&self, common.text, "commondir", HELD_FILES,
                 (mount_entry){.if_absent = ABSENT_HOLD_FILE, .text = "./\n"}));
    TRY(mounts_add(&survey->mounts, (mount_entry){common.text, .role = MOUNT_ANCHOR}));
    return guard_repository(&self, common.text, 0);
}

// A submodule's git folder names its checkout in core.worktree.
static status find_module_folder(repository *self, const char *project, file_path *out) {
    file_path named, checkout;
    CLEANUP(buffer_free) buffer text = {0};
    CLEANUP(git_settings_free) git_settings settings = {0};
    TRY(read_pointer(self, project, ".git", &named));
    if (!named.text[0] || !realpath(named.text, out->text) || !strstr(out->text, "/modules/") ||
        !has(out->text, "objects", S_IFDIR))
        return STATUS_NOT_FOUND;
    TRY(read_if_there(self, out->text, "config", &text));
    TRY(git_settings_read(&self->survey->reader, buffer_view(&text), &settings));
    const git_setting *record = git_settings_find(&settings, SLICE("core.worktree"));
    TRY(record ? locate(self, record->value, out->text, &named) : STATUS_NOT_FOUND);
    return realpath(named.text, checkout.text) && strcmp(checkout.text, project) == 0 ? STATUS_OK
                                                                                      : STATUS_NOT_FOUND;
}

status survey_git_folder(file_survey *self) {
    file_path folder;
    if (!project_find_shared_git(self->project.text, &folder) &&
        find_module_folder(&(repository){.survey = self}, self->project.text, &folder))
        return STATUS_OK;
    text_list_add(&self->git_folders, slice_of(folder.text));
    TRY(text_list_status(&self->git_folders));
    return mounts_add(&self->mounts, (mount_entry){folder.text, .role = MOUNT_WORKSPACE});
}
