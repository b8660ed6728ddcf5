#include "cli/changes/names.h"

#include "base/os/path_walk.h"
#include "cli/log/change.h"

enum { NAMES_MAX = 50 };

const char *name_in_project(const home *where, const char *path) {
    const char *project = where->project.text;
    if (!project[1] || !path_is_within(path, project))
        return path;
    return path[strlen(project)] ? path + strlen(project) + 1 : ".";
}

void logged_names_add(logged_names *self, const char *path, const char *repository) {
    const char *name = name_in_project(self->home, repository ? repository : path);
    if (repository && text_list_has(&self->repositories, repository))
        return;
    self->count++;
    if (repository)
        text_list_add(&self->repositories, slice_of(repository));
    if (self->first.count < NAMES_MAX && !text_list_has(&self->first, name))
        text_list_add(&self->first, slice_of(name));
}

void logged_names_record(const logged_names *self, const char *event, const char *by) {
    if (self->count)
        log_change_files(self->home, event, self->count, &self->first, by);
}

void logged_names_free(logged_names *self) {
    text_list_free(&self->first);
    text_list_free(&self->repositories);
}
