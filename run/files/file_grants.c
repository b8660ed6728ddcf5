// What the command may write: the workspace, the project's cache, and the owner's `write` lines.
#include "run/files/file_survey.h"

static bool holds_home(const file_survey *self, const char *path) {
    return !path[1] || (self->user_home.text[0] && path_is_within(self->user_home.text, path)) ||
           (self->account_home.text[0] && path_is_within(self->account_home.text, path));
}

static bool is_the_kernels(const char *path) {
    return path_is_within(path, "/proc") || path_is_within(path, "/sys") ||
           (path_is_within(path, "/dev") && !slice_starts_with(slice_of(path), SLICE("/dev/shm/")));
}

static status guard_inside(file_survey *self, const char *folder) {
    if (self->all_files)
        return STATUS_OK;
    TRY(survey_listed_in(self, folder));
    return survey_git(self, folder);
}

// Refuses a path through a link that an agent could have planted. Any folder of the user's, except the home
// folder and those above it, may once have been an agent's workspace.
static status refuse_planted_links(const file_survey *self, const path_walk *walk) {
    for (size_t i = 0; i < walk->link_count; i++) {
        const char *link = walk->links[i].path;
        if (path_is_replaceable(link) && !holds_home(self, file_path_parent(link).text))
            return path_walk_refuse_link(walk, link);
    }
    return STATUS_OK;
}

static status grant_line(file_survey *self, slice written) {
    file_path path;
    TRY(survey_locate(self, written, self->project.text, &path));
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(path_walk_follow(path.text, &walk));
    TRY(refuse_planted_links(self, &walk));
    if (!self->all_files && holds_home(self, walk.real.text))
        return failure(STATUS_INVALID, "that opens the whole home folder; name less, or pass --all-files");
    if (is_the_kernels(walk.real.text))
        return failure(STATUS_INVALID, "the kernel's files and devices cannot be made writable");
    if (walk.kind == PATH_SOCKET)
        return failure(STATUS_INVALID, "it is a socket; pass it in with --socket");
    bool make = slice_ends_with(written, SLICE("/"));
    TRY(mounts_add(&self->mounts,
                   (mount){path.text, MOUNT_WRITE, .if_absent = make ? ABSENT_MAKE_FOLDER : ABSENT_SKIP}));
    return walk.kind == PATH_FOLDER ? guard_inside(self, walk.real.text) : STATUS_OK;
}

// A shared cache would let one project's agent poison what the owner builds elsewhere.
static status grant_cache(file_survey *self, const home *where) {

    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(path_walk_follow(where->cache.text, &walk));
    slice name = slice_of(strrchr(where->project_rules.text, '/') + 1);
    name = slice_cut(&name, '.');
    TRY(file_path_format(&self->cache, "%s/%.*s", walk.real.text, SLICE_ARGS(name)));
    CLEANUP(path_walk_free) path_walk own = {0};
    TRY(path_walk_follow(self->cache.text, &own));
    if (own.link_count)
        return failure(STATUS_INVALID, "the cache %s is a symbolic link; remove it", self->cache.text);
    TRY(mounts_add(&self->mounts,
                   (mount){where->cache.text, MOUNT_PRIVATE, .if_absent = ABSENT_MAKE_FOLDER}));
    return mounts_add(&self->mounts,
                      (mount){self->cache.text, MOUNT_WORKSPACE, .if_absent = ABSENT_MAKE_FOLDER});
}

static status grant_workspace(file_survey *self) {
    const char *workspace = self->workspace.text;
    if (!self->all_files && holds_home(self, workspace))
        return failure(STATUS_INVALID,
                       "started in %s, the command could write all over your home folder, and so plant a way "
                       "out; start it in a project's folder, or pass --all-files",
                       workspace);
    if (is_the_kernels(workspace))
        return failure(STATUS_INVALID, "%s is the kernel's; start in a project's folder", workspace);
    TRY(mounts_add(&self->mounts, (mount){workspace, .role = MOUNT_WORKSPACE}));
    // The project and the home folder may lie under a folder that is replaced by an empty one, so each
    // gets a mount.
    mount_role around = self->all_files ? MOUNT_WORKSPACE : MOUNT_KEPT;
    TRY(mounts_add(&self->mounts, (mount){self->project.text, .role = around}));
    if (self->user_home.text[0])
        TRY(mounts_add(&self->mounts, (mount){getenv("HOME"), .role = around}));
    if (!self->all_files && strcmp(self->project.text, workspace) != 0)
        TRY(survey_git(self, self->project.text));
    return guard_inside(self, workspace);
}

status survey_writable(file_survey *self, const file_plan_options *options) {
    TRY(grant_workspace(self));
    for (size_t i = 0; i < options->rules->writable.count; i++) {
        slice written = slice_of(options->rules->writable.items[i]);
        if (grant_line(self, written))
            return failure(STATUS_INVALID, "`write %s`: %s", written.data, status_message());
    }
    return self->all_files ? STATUS_OK : grant_cache(self, options->home);
}

status survey_check_workspace(const file_survey *self) {
    static const char *const reasons[] = {
        [VIEW_READ_ONLY] = "must stay read-only",
        [VIEW_FRESH] = "is replaced by an empty, private folder",
        [VIEW_HIDDEN] = "is hidden from the command",
    };
    const mount *found = mounts_find(&self->mounts, self->workspace.text);
    if (mount_get_view(found) == VIEW_WRITABLE)
        return STATUS_OK;
    return failure(STATUS_INVALID,
                   "the working directory cannot be used, as %s %s; start in a project's folder", found->path,
                   reasons[mount_get_view(found)]);
}
