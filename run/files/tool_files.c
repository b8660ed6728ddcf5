// The settings of agents and package managers, which a command may need to read and must not change.
#include "run/files/file_survey.h"

#include <sys/stat.h>

static mount_absence absence_of(slice written, mount_absence for_file) {
    return slice_ends_with(written, SLICE("/")) ? ABSENT_HOLD_FOLDER : for_file;
}

static bool is_in_project(slice written) {
    return !slice_starts_with(written, SLICE("/")) && !slice_starts_with(written, SLICE("~"));
}

// Within the project a link could be the agent's, so a path there is never uncovered.
static status add_read_only(file_survey *self, slice written, const char *base) {
    file_path path;
    if (survey_locate(self, written, base, &path))
        return STATUS_OK; // there is no home folder
    TRY(mounts_add(&self->mounts,
                   (mount){path.text, MOUNT_GUARDED, .if_absent = absence_of(written, ABSENT_SKIP)}));
    return is_in_project(written) ? STATUS_OK
                                  : mounts_add(&self->mounts, (mount){path.text, .role = MOUNT_KEPT});
}

status survey_settings(file_survey *self, const rule_files *rules) {
    for (size_t i = 0; i < rules->read_only.count; i++) {
        slice written = slice_of(rules->read_only.items[i]);
        TRY(add_read_only(self, written, self->project.text));
        TRY(is_in_project(written) ? add_read_only(self, written, self->workspace.text) : STATUS_OK);
    }
    for (size_t i = 0; i < rules->private.count; i++) {
        slice written = slice_of(rules->private.items[i]);
        file_path path, real;
        if (!slice_ends_with(written, SLICE("/")) || survey_locate(self, written, self->project.text, &path))
            continue;
        TRY(agent_path_resolve(self->reach, path.text, LINKS_REFUSED, &real));
        TRY(mounts_add(&self->mounts, (mount){path.text, MOUNT_FRESH, .if_absent = ABSENT_MAKE_FOLDER}));
    }
    const text_list *lists[] = {&rules->settled, &rules->concealed};
    for (size_t i = 0; i < COUNT(lists); i++) {
        for (size_t at = 0; at < lists[i]->count; at++) {
            slice path = slice_of(lists[i]->items[at]);
            TRY(mounts_add(&self->mounts,
                           (mount){path.data, MOUNT_RULES, .if_absent = absence_of(path, ABSENT_HOLD_FILE)}));
            TRY(i ? mounts_add(&self->mounts, (mount){path.data, .role = MOUNT_PRIVATE}) : STATUS_OK);
        }
    }
    return STATUS_OK;
}

// A link is not followed: it could bring a hidden file into view.
status survey_private_files(file_survey *self, const rule_files *rules) {
    for (size_t i = 0; i < rules->private.count; i++) {
        file_path path, real;
        struct stat about;
        if (survey_locate(self, slice_of(rules->private.items[i]), self->project.text, &path) ||
            lstat(path.text, &about) < 0 || !S_ISREG(about.st_mode))
            continue;
        TRY(agent_path_resolve(self->reach, path.text, LINKS_REFUSED, &real));
        if (mount_get_view(mounts_find(&self->mounts, real.text)) == VIEW_HIDDEN)
            continue;
        CLEANUP(buffer_free) buffer text = {0};
        TRY(agent_path_read_real(self->reach.home, real.text, &text));
        TRY(mounts_cover(&self->mounts, real.text, buffer_text(&text), true));
    }
    return STATUS_OK;
}
