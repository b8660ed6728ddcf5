// The `read`, `write` and `socket` lines that open much. A preset's lines open only what its tool needs.
#include "cli/doctor/openings.h"

#include "base/os/path_walk.h"
#include "run/files/path_lists.h"

// As a run reads a path of the rules. Links are followed, so that two paths can be compared.
static bool resolve(const openings *self, slice written, file_path *out) {
    file_path path;
    const char *start = slice_skip(&written, SLICE("~"))         ? getenv("HOME")
                        : slice_starts_with(written, SLICE("/")) ? "/"
                                                                 : self->where->project.text;
    return start && !file_path_format(&path, "%s/%.*s", start, SLICE_ARGS(written)) &&
           realpath(path.text, out->text);
}

// The deepest path decides, so only a line at or below a hidden path uncovers it.
static bool is_in_list(const openings *self, const char *kind, const char *real) {
    path_list list = path_list_open(kind);
    file_path listed;
    for (slice each; (each = path_list_next(&list)).length;)
        if (each.data[0] != '$' && resolve(self, each, &listed) && path_is_within(real, listed.text))
            return true;
    return false;
}

// What a folder has, as the end of a sentence, or NULL if it is not known to have much.
static const char *describe_folder(const openings *self, const char *real) {
    file_path user_home;
    if (resolve(self, SLICE("~"), &user_home) && path_is_within(user_home.text, real))
        return "your whole home folder";
    path_list shared = path_list_open("shared");
    file_path listed;
    for (slice each; policy_get_settings(self->in_force->files.policy)->is_locked &&
                     (each = path_list_next(&shared)).length;)
        if (each.data[0] != '$' && resolve(self, each, &listed) && path_is_within(listed.text, real))
            return "documents or programs' data that `lock` would keep from it";
    const char *project = self->where->repository.text;
    return path_is_within(project, real) && !path_is_within(real, project)
               ? "all that lies beside this project"
               : NULL;
}

static void examine(openings *self, const char *keyword, const char *written) {
    file_path real;
    if (text_list_has(&self->in_force->files.from_presets, written))
        return;
    CLEANUP(buffer_free) buffer line = {0};
    buffer_printf(&line, "%s %s", keyword, written);
    rule_fix fix = {.remove = buffer_text(&line)};
    if (strcmp(keyword, "socket") == 0) {
        openings_add(self, OPEN_SOCKET, fix, "stile cannot see what a run has the program behind %s do",
                     written);
        return;
    }
    if (!resolve(self, slice_of(written), &real))
        return;
    const char *contents = describe_folder(self, real.text);
    if (is_in_list(self, "credential", real.text) && !is_in_list(self, "public", real.text))
        openings_add(self, OPEN_CREDENTIAL_FILES, fix, "a run can %s %s, where credentials are kept", keyword,
                     written);
    else if (contents)
        openings_add(self, OPEN_FOLDER, fix, "a run can %s %s, and so %s", keyword, written, contents);
}

void openings_of_paths(openings *self) {
    const rule_files *files = &self->in_force->files;
    const struct {
        const char *keyword;
        const text_list *paths;
    } lines[] = {{"socket", &files->sockets}, {"write", &files->writable}, {"read", &files->readable}};
    for (size_t i = 0; i < COUNT(lines); i++)
        for (size_t at = 0; at < lines[i].paths->count; at++)
            examine(self, lines[i].keyword, lines[i].paths->items[at]);
}
