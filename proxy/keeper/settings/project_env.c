#include "proxy/keeper/settings/project_env.h"

#include "base/os/path_walk.h"
#include "base/os/project.h"
#include "base/table.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

enum { DEPTH_MAX = 4, FOLDERS_MAX = 5000, FILES_MAX = 256, COMPANIONS_MAX = 2048, PAUSE_FACTOR = 100 };

static const char *const env_names[] = {".env",     ".env.*",    ".env-*",      "*.env",     ".envrc",
                                        ".envrc.*", ".dev.vars", ".dev.vars.*", ".flaskenv", NULL};
static const char *const example_names[] = {"*example*", "*sample*",  "*template*", "*.tmpl",      "*.tpl",
                                            "*.dist",    "*default*", "*.schema",   "*.vault",     "*.enc",
                                            "*.gpg",     "*.age",     "*.[jt]s",    "*.[cm][jt]s", NULL};
static const char *const compose_names[] = {"compose.y*ml", "docker-compose.y*ml", NULL};
static const char *const settings_names[] = {"*.yml",    "*.yaml",  "*.toml", "Dockerfile*",
                                             "Makefile", "README*", NULL};
// Other people's code, and what is built.
static const char *const skipped_folders[] = {
    ".git", "node_modules", "vendor", "venv",   ".venv",    ".tox",     "__pycache__",  "target",
    "dist", "build",        ".next",  ".cache", "testdata", "fixtures", "__fixtures__", NULL};

DEFINE_OWNED(DIR, closedir)

static bool is_among(const char *name, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns;
}

bool project_env_is_template(const char *name) {
    return (is_among(name, env_names) && is_among(name, example_names)) || is_among(name, compose_names);
}

static void note_file(project_env *self, const char *folder, const char *name) {
    bool is_env = strstr(name, "env") || name[0] == '.' ? is_among(name, env_names) : false;
    bool is_guarded = is_env && !is_among(name, example_names);
    self->is_cut |= is_guarded && self->files.count == FILES_MAX;
    if (is_guarded && self->files.count < FILES_MAX)
        text_list_printf(&self->files, "%s/%s", folder, name);
    // A .env file that has been committed is most likely the mistake to be caught, unless it is for tests.
    bool may_vouch = is_guarded ? slice_list_has(SLICE(".env.test,.env.testing,.env.ci"), slice_of(name))
                                : is_env || is_among(name, settings_names);
    if (may_vouch && self->companions.count < COMPANIONS_MAX)
        text_list_printf(&self->companions, "%s/%s", folder, name);
}

// Follows no link to a folder, so that an agent cannot lead it out of the project.
static void read_folder(project_env *self, const char *folder, text_list *inner) {
    CLEANUP(descriptor_close) int opened = file_open_exact(folder, O_RDONLY | O_DIRECTORY);
    OWNED(closedir) DIR *listing = opened < 0 ? NULL : fdopendir(opened);
    if (listing)
        descriptor_take(&opened);
    for (const struct dirent *each; listing && (each = readdir(listing));) {
        const char *name = each->d_name;
        struct stat about;
        unsigned type = each->d_type;
        if (type == DT_UNKNOWN && fstatat(dirfd(listing), name, &about, AT_SYMLINK_NOFOLLOW) == 0)
            type = IFTODT(about.st_mode);
        if (type == DT_REG || type == DT_LNK)
            note_file(self, folder, name);
        else if (type == DT_DIR && inner && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
                 !is_among(name, skipped_folders))
            text_list_printf(inner, "%s/%s", folder, name);
    }
}

// Takes the folders of one depth at a time, so that a limit leaves out the deepest.
static status read_folders(project_env *self, text_list *folders, size_t depth_max) {
    CLEANUP(table_free) table seen = {0};
    size_t start = 0;
    for (size_t depth = 0; depth <= depth_max; depth++) {
        for (size_t end = folders->count; start < end && seen.count < FOLDERS_MAX; start++) {
            const char *folder = folders->items[start];
            if (table_get(&seen, slice_of(folder)))
                continue;
            TRY(table_put(&seen, slice_of(folder), self));
            read_folder(self, folder, depth < depth_max ? folders : NULL);
        }
    }
    self->is_cut |= start < folders->count;
    return text_list_status(folders);
}

// A linked worktree seldom has the .env files of its own, and an agent can read those of the main checkout.
static status list_starts(project_env *self, text_list *out) {
    file_path project;
    TRY(project_find(self->directory.text, &project));
    for (file_path each = self->directory; strcmp(each.text, project.text) != 0;
         each = file_path_parent(each.text))
        text_list_add(out, slice_of(each.text));
    text_list_add(out, slice_of(project.text));
    if (!project_find_shared_git(project.text, &self->git))
        return file_path_format(&self->git, "%s/.git", project.text);
    if (strcmp(file_path_name(self->git.text), ".git") == 0)
        text_list_add(out, slice_of(file_path_parent(self->git.text).text));
    return STATUS_OK;
}

status project_env_renew(project_env *self) {
    milliseconds began = clock_steady();
    if (began < self->look_at)
        return STATUS_OK;
    project_env_free(self);
    if (!getcwd(self->directory.text, sizeof self->directory.text))
        return STATUS_OK; // it has been removed, with its files
    CLEANUP(text_list_free) text_list folders = {0};
    TRY(list_starts(self, &folders));
    // The home folder is no project, and all of the user's lie under it.
    const char *user_home = getenv("HOME");
    bool is_project = !user_home || !path_is_within(user_home, self->directory.text);
    TRY(read_folders(self, &folders, is_project ? DEPTH_MAX : 0));
    TRY(text_list_status(&self->files));
    self->look_at = began + (clock_steady() - began) * PAUSE_FACTOR;
    return text_list_status(&self->companions);
}

void project_env_free(project_env *self) {
    text_list_free(&self->files);
    text_list_free(&self->companions);
    *self = (project_env){0};
}
