// Paths that come from lists: the built-in one, and the owner's `hide` lines.
#include "run/files/file_survey.h"

#include <glob.h>
#include <unistd.h>

static const unsigned char listing[] = {
#include "conf/guarded-files.txt.inc"
};

typedef enum { ALWAYS, BY_DEFAULT, BY_DEFAULT_FOR_ROOT, IN_WRITABLE_FOLDER } occasion;

typedef struct {
    const char *name;
    occasion when;
    mount_role role;
    mount_absence if_absent;
} listed_kind;

static const listed_kind kinds[] = {
    {"fresh", ALWAYS, MOUNT_FRESH, ABSENT_SKIP},
    {"keep", ALWAYS, MOUNT_KEPT, ABSENT_SKIP},
    {"keyring", ALWAYS, MOUNT_HIDE, ABSENT_SKIP},
    {"stile", ALWAYS, MOUNT_HIDE, ABSENT_HOLD_FOLDER},
    {"credential", BY_DEFAULT, MOUNT_CREDENTIAL, ABSENT_SKIP},
    {"system", BY_DEFAULT_FOR_ROOT, MOUNT_CREDENTIAL, ABSENT_SKIP},
    {"startup-file", BY_DEFAULT, MOUNT_GUARDED, ABSENT_HOLD_FILE},
    {"startup-folder", BY_DEFAULT, MOUNT_GUARDED, ABSENT_HOLD_FOLDER},
    {"roots", BY_DEFAULT, MOUNT_GUARDED, ABSENT_SKIP},
    {"git", BY_DEFAULT, MOUNT_GUARDED, ABSENT_HOLD_FILE},
    {"editor", IN_WRITABLE_FOLDER, MOUNT_GUARDED, ABSENT_HOLD_FOLDER},
    {"dotfile", IN_WRITABLE_FOLDER, MOUNT_GUARDED, ABSENT_SKIP},
};

// Takes from `written` what names the folder that it starts at, and returns that folder.
static const char *take_start(const file_survey *self, slice *written, const char *base) {
    if (slice_skip(written, SLICE("/")))
        return "/";
    if (!slice_starts_with(*written, SLICE("~")) && !slice_starts_with(*written, SLICE("$")))
        return base;
    slice first = slice_cut(written, '/');
    if (slice_is(first, "~"))
        return self->user_home.text;
    OWNED(free) char *name = text_copy(slice_after(first, 1));
    const char *value = name ? getenv(name) : NULL;
    return value && *value == '/' ? value : "";
}

static status join(const char *start, slice rest, file_path *out) {
    bool needs_slash = rest.length && start[1];
    return file_path_format(out, "%s%s%.*s", start, needs_slash ? "/" : "", SLICE_ARGS(rest));
}

status survey_locate(const file_survey *self, slice written, const char *base, file_path *out) {
    slice rest = written;
    const char *start = take_start(self, &rest, base);
    if (!*start)
        return failure(STATUS_NOT_FOUND, "HOME names no folder, so %.*s means nothing; write it in full",
                       SLICE_ARGS(written));
    return join(start, rest, out);
}

static status add_matches(file_survey *self, const char *start, slice rest, mount wish) {
    CLEANUP(buffer_free) buffer pattern = {0};
    for (; *start; start++)
        buffer_printf(&pattern, "%s%c", strchr("*?[\\", *start) ? "\\" : "", *start);
    buffer_printf(&pattern, "/%.*s", SLICE_ARGS(rest));
    TRY(buffer_status(&pattern));
    CLEANUP(globfree) glob_t found = {0};
    if (glob(buffer_text(&pattern), GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
        return failure_memory();
    for (size_t i = 0; i < found.gl_pathc; i++) {
        wish.path = found.gl_pathv[i];
        TRY(mounts_add(&self->mounts, wish));
    }
    return STATUS_OK;
}

static status add(file_survey *self, slice written, const char *base, mount wish) {
    const char *start = take_start(self, &written, base);
    if (!*start)
        return STATUS_OK;
    if (slice_contains(written, '*'))
        return add_matches(self, start, written, wish);
    file_path path;
    TRY(join(start, written, &path));
    wish.path = path.text;
    // Variables name /dev/null to mean no file at all.
    return strcmp(path.text, "/dev/null") == 0 ? STATUS_OK : mounts_add(&self->mounts, wish);
}

static status add_for_both_homes(file_survey *self, slice written, const char *base, mount wish) {
    TRY(add(self, written, base, wish));
    bool hides = wish.role == MOUNT_HIDE || wish.role == MOUNT_CREDENTIAL || wish.role == MOUNT_OTHER_AGENT;
    return hides && slice_skip(&written, SLICE("~/"))
               ? add(self, written, self->account_home.text, (mount){.role = wish.role})
               : STATUS_OK;
}

status survey_add(file_survey *self, slice written, mount wish) {
    return add_for_both_homes(self, written, "", wish);
}

static status add_line(file_survey *self, const listed_kind *kind, slice paths, const char *base) {
    for (slice written; (written = slice_next_word(&paths)).length;) {
        TRY(add_for_both_homes(self, written, base,
                               (mount){.role = kind->role, .if_absent = kind->if_absent}));
        file_path path;
        if (strcmp(kind->name, "git") == 0 && survey_locate(self, written, base, &path) == STATUS_OK)
            text_list_add(&self->git_settings, slice_of(path.text));
    }
    return text_list_status(&self->git_settings);
}

static status add_listed(file_survey *self, occasion when, const char *base) {
    for (slice lines = slice_bytes(listing, sizeof listing); lines.length;) {
        slice line = slice_cut(&lines, '\n'), name = slice_next_word(&line);
        for (const listed_kind *kind = kinds; kind < kinds + COUNT(kinds); kind++)
            if (kind->when == when && slice_is(name, kind->name))
                TRY(add_line(self, kind, line, base));
    }
    return STATUS_OK;
}

status survey_listed(file_survey *self) {
    TRY(add_listed(self, ALWAYS, ""));
    if (self->all_files)
        return STATUS_OK;
    TRY(add_listed(self, BY_DEFAULT, ""));
    return geteuid() == 0 ? add_listed(self, BY_DEFAULT_FOR_ROOT, "") : STATUS_OK;
}

status survey_listed_in(file_survey *self, const char *writable_folder) {
    return add_listed(self, IN_WRITABLE_FOLDER, writable_folder);
}

status survey_hidden(file_survey *self, slice written) {
    file_path path;
    TRY(survey_locate(self, written, self->project.text, &path));
    // A relative path is hidden from both the project's root and the workspace, since an agent can move the
    // root by making a .git.
    TRY(add(self, written, self->project.text, (mount){.role = MOUNT_HIDE}));
    return add(self, written, self->workspace.text, (mount){.role = MOUNT_HIDE});
}
