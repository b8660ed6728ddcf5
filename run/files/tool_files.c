// The settings of agents and package managers, which a command may need to read and must not change for the
// owner.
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
                   (mount_entry){path.text, MOUNT_READ_ONLY, .if_absent = absence_of(written, ABSENT_SKIP)}));
    return is_in_project(written) || self->locks
               ? STATUS_OK
               : mounts_add(&self->mounts, (mount_entry){path.text, .role = MOUNT_KEPT});
}

static status add_held(file_survey *self, slice written, const char *base) {
    file_path path;
    if (survey_locate(self, written, base, &path))
        return STATUS_OK; // there is no home folder
    return survey_hold(self, path.text, HELD_FILES,
                       (mount_entry){.if_absent = absence_of(written, ABSENT_SKIP)});
}

static status add_lines(file_survey *self, const text_list *paths,
                        status (*add)(file_survey *, slice, const char *)) {
    for (size_t i = 0; i < paths->count; i++) {
        slice written = slice_of(paths->items[i]);
        TRY(add(self, written, self->project.text));
        TRY(is_in_project(written) ? add(self, written, self->workspace.text) : STATUS_OK);
    }
    return STATUS_OK;
}

static status add_own_folder(file_survey *self, slice written, mount_role role) {
    file_path path, real;
    if (!slice_ends_with(written, SLICE("/")) || survey_locate(self, written, self->project.text, &path))
        return STATUS_OK;
    TRY(agent_path_resolve(self->reach, path.text, LINKS_REFUSED, &real));
    if (role == MOUNT_STATE && survey_holds_home(self, real.text))
        return STATUS_OK;
    return mounts_add(&self->mounts, (mount_entry){path.text, role, .if_absent = ABSENT_MAKE_FOLDER});
}

status survey_settings(file_survey *self, const rule_files *rules) {
    TRY(add_lines(self, &rules->read_only, add_read_only));
    TRY(add_lines(self, &rules->held, add_held));
    for (size_t i = 0; i < rules->private.count; i++)
        TRY(add_own_folder(self, slice_of(rules->private.items[i]), MOUNT_FRESH));
    for (size_t i = 0; i < rules->state.count; i++)
        if (self->has_layers || self->locks || !text_list_has(&rules->history, rules->state.items[i]))
            TRY(add_own_folder(self, slice_of(rules->state.items[i]),
                               self->has_layers ? MOUNT_STATE : MOUNT_FRESH));
    const text_list *lists[] = {&rules->settled, &rules->concealed};
    for (size_t i = 0; i < COUNT(lists); i++) {
        for (size_t at = 0; at < lists[i]->count; at++) {
            slice path = slice_of(lists[i]->items[at]);
            TRY(mounts_add(&self->mounts, (mount_entry){path.data, MOUNT_RULES,
                                                        .if_absent = absence_of(path, ABSENT_HOLD_FILE)}));
            TRY(i ? mounts_add(&self->mounts, (mount_entry){path.data, .role = MOUNT_PRIVATE}) : STATUS_OK);
        }
    }
    return STATUS_OK;
}

// A link is not followed: it could bring a hidden file into view.
static status copy_file(file_survey *self, const char *written, bool may_last) {
    file_path path, real;
    struct stat about;
    if (survey_locate(self, slice_of(written), self->project.text, &path) || lstat(path.text, &about) < 0 ||
        !S_ISREG(about.st_mode))
        return STATUS_OK;
    TRY(agent_path_resolve(self->reach, path.text, LINKS_REFUSED, &real));
    const mount_entry *found = mounts_find(&self->mounts, real.text);
    if (self->locks && may_last && (found->role == MOUNT_COPY || found->role == MOUNT_TEXT))
        return STATUS_OK;
    mount_view view = found->role == MOUNT_LOCKED ? VIEW_FRESH : mount_get_view(found);
    if (view == VIEW_LAYER && may_last)
        text_list_add(&self->state_files, slice_of(real.text));
    if (view == VIEW_HIDDEN || (view == VIEW_LAYER && may_last))
        return text_list_status(&self->state_files);
    CLEANUP(buffer_free) buffer text = {0};
    TRY(agent_path_read_real(self->reach.home, real.text, &text));
    return mounts_cover(&self->mounts, real.text, buffer_view(&text), true);
}

status survey_private_files(file_survey *self, const rule_files *rules) {
    for (size_t i = 0; i < rules->private.count; i++)
        TRY(copy_file(self, rules->private.items[i], false));
    for (size_t i = 0; i < rules->state.count; i++)
        TRY(copy_file(self, rules->state.items[i], true));
    return STATUS_OK;
}
