// What git needs from outside the project. The repository's own settings are an agent's to write, so nothing
// that they name is shown.
#include "base/os/project.h"
#include "reader/git_settings.h"
#include "run/files/lock.h"

enum { INCLUDE_DEPTH_MAX = 10 }; // as git's own

static bool names_a_file(const git_setting *setting) {
    static const char *const known[][2] = {{"core", "excludesFile"}, {"core", "attributesFile"},
                                           {"core", "hooksPath"},    {"commit", "template"},
                                           {"init", "templateDir"},  {"gpg", "allowedSignersFile"}};
    for (size_t i = 0; i < COUNT(known); i++)
        if (git_setting_is(setting, known[i][0], known[i][1]))
            return true;
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): INCLUDE_DEPTH_MAX bounds it
static status show_settings(lock_survey *self, const char *path, unsigned depth) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    CLEANUP(buffer_free) buffer text = {.ceiling = GIT_SETTINGS_SIZE_MAX};
    CLEANUP(git_settings_free) git_settings settings = {0};
    if (depth > INCLUDE_DEPTH_MAX || !lock_follow(self, path, &walk) || walk.kind != PATH_FILE)
        return STATUS_OK;
    TRY(lock_show_settings(self, path));
    if (lock_is_in(&self->reach, walk.real.text) ||
        agent_path_read_real(self->survey->reach.home, walk.real.text, &text))
        return STATUS_OK;
    if (git_settings_read(&self->survey->reader, buffer_view(&text), &settings))
        return failure(STATUS_SYSTEM, "cannot read %s: %s", path, status_message());
    for (const git_setting *each = settings.items; each && each < settings.items + settings.count; each++) {
        bool includes = git_setting_is(each, "include", "path") || git_setting_is(each, "includeIf", "path");
        file_path named, folder = file_path_parent(path);
        // Any other relative path starts in the project.
        if (!each->value.length ||
            survey_locate(self->survey, each->value, includes ? folder.text : "", &named))
            continue;
        TRY(includes             ? show_settings(self, named.text, depth + 1)
            : names_a_file(each) ? lock_show_settings(self, named.text)
                                 : STATUS_OK);
    }
    return STATUS_OK;
}

// Git takes a worktree whose .git it cannot see for deleted, and lets its branch be checked out again.
static status show_worktree_pointers(lock_survey *self) {
    const text_list *pairs = &self->survey->holds.worktrees;
    for (size_t i = 0; i < pairs->count; i += 2) {
        const char *record = pairs->items[i], *pointer = pairs->items[i + 1];
        file_path shared;
        if (strcmp(file_path_name(pointer), ".git") == 0 &&
            project_find_shared_git(file_path_parent(pointer).text, &shared) &&
            path_is_within(record, shared.text))
            TRY(lock_show(self, pointer));
    }
    return STATUS_OK;
}

status lock_show_git(lock_survey *self) {
    const text_list *files = &self->survey->git_settings;
    for (size_t i = 0; i < files->count; i++)
        TRY(show_settings(self, files->items[i], 0));
    return show_worktree_pointers(self);
}
