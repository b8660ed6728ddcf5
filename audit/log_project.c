#include "audit/log_project.h"

#include "audit/audit_format.h"

// A path that is not UTF-8 is compared as the log would have it.
static bool names(const json_t *record, const char *member, const file_path *path) {
    OWNED(json_decref) json_t *written = json_from_text(path->text);
    return json_equal(json_object_get(record, member), written);
}

// For a record that names no repository. The worktree must still be there.
static bool is_other_worktree(const home *where, slice project) {
    home other = *where;
    return slice_starts_with(project, SLICE("/")) && !home_choose_project(&other, project.data) &&
           slice_is(project, other.project.text) &&
           strcmp(other.repository.text, where->repository.text) == 0;
}

bool log_project_has(const home *where, const json_t *record) {
    if (names(record, "project", &where->project) || names(record, "project", &where->repository))
        return true;
    if (json_object_get(record, "repository"))
        return names(record, "repository", &where->repository);
    return names(record, "source", &where->project_rules) ||
           names(record, "source", &where->worktree_rules) ||
           names(record, "source", &where->accepted_rules) ||
           is_other_worktree(where, json_member_text(record, "project"));
}

status log_project_sift(log_project *self, const log_line *line, bool *out) {
    bool is_commands = slice_is(line->session, AUDIT_COMMANDS);
    *out = json_member_get(self->sessions, line->session) != NULL;
    if (*out || (!is_commands && (line->number > 1 || !slice_is(log_member(line->text, "event"), "start"))))
        return STATUS_OK;
    OWNED(json_decref) json_t *record = NULL;
    *out = !json_parse(line->text, &record) && log_project_has(self->where, record);
    if (!*out || is_commands)
        return STATUS_OK;
    self->sessions = self->sessions ? self->sessions : json_object();
    return json_member_set_raw(self->sessions, line->session, json_true()) ? STATUS_OK : failure_memory();
}

void log_project_free(log_project *self) {
    json_decref(self->sessions);
}
