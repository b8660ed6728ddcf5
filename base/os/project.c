#include "base/os/project.h"

#include <unistd.h>

// A repository at the home folder, as for dotfiles, would make one project of everything beneath it.
status project_find(const char *directory, file_path *out) {
    slice user_home = slice_of(getenv("HOME"));
    TRY(file_path_format(out, "%s", directory));
    for (; out->text[1] && !slice_is(user_home, out->text); *out = file_path_parent(out->text)) {
        file_path marker;
        TRY(file_path_format(&marker, "%s/.git", out->text));
        if (access(marker.text, F_OK) == 0)
            return STATUS_OK;
    }
    return file_path_format(out, "%s", directory);
}

slice project_read_pointer(const char *name, slice text) {
    while (slice_ends_with(text, SLICE("\n")) || slice_ends_with(text, SLICE("\r")))
        text.length--;
    text = slice_cut(&text, '\0');
    return !slice_is_any_case(slice_of(name), ".git") || slice_skip(&text, SLICE("gitdir: ")) ? text
                                                                                              : SLICE("");
}

// `folder` is real.
static bool read_pointer(const char *folder, const char *name, file_path *out) {
    CLEANUP(buffer_free) buffer text = {.ceiling = 2 * PATH_MAX};
    if (file_path_format(out, "%s/%s", folder, name) || file_read_exact(out->text, &text))
        return false;
    slice written = project_read_pointer(name, buffer_view(&text));
    return written.length &&
           !file_path_format(out, "%s/%.*s", slice_starts_with(written, SLICE("/")) ? "" : folder,
                             SLICE_ARGS(written));
}

bool project_find_shared_git(const char *project, file_path *out) {
    file_path named, record, checkout;
    if (!read_pointer(project, ".git", &named) || !realpath(named.text, record.text) ||
        !read_pointer(record.text, "gitdir", &named) ||
        !realpath(file_path_parent(named.text).text, checkout.text) || strcmp(checkout.text, project) != 0)
        return false;
    // The repository is the one that the record lies in. A made-up record's `commondir` could name any other.
    file_path records = file_path_parent(record.text);
    *out = file_path_parent(records.text);
    return strcmp(file_path_name(records.text), "worktrees") == 0 &&
           !file_path_format(&named, "%s/objects", out->text) && access(named.text, F_OK) == 0 &&
           !file_path_format(&named, "%s/HEAD", out->text) && access(named.text, F_OK) == 0;
}
