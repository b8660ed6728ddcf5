// What is opened to the command: the project, its cache, and the owner's `write` and `read` lines.
#include "run/files/file_survey.h"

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
        if (path_is_replaceable(link) && !survey_holds_home(self, file_path_parent(link).text))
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
    if (!self->all_files && survey_holds_home(self, walk.real.text))
        return failure(STATUS_INVALID, "that opens the whole home folder; name less, or pass --all-files");
    if (is_the_kernels(walk.real.text))
        return failure(STATUS_INVALID, "the kernel's files and devices cannot be made writable");
    if (walk.kind == PATH_SOCKET)
        return failure(STATUS_INVALID, "it is a socket; pass it in with a `socket` line");
    bool make = slice_ends_with(written, SLICE("/"));
    TRY(mounts_add(&self->mounts, (mount_entry){path.text, MOUNT_WRITE,
                                                .if_absent = make ? ABSENT_MAKE_FOLDER : ABSENT_SKIP}));
    if (walk.kind == PATH_ABSENT)
        text_list_add(&self->holds.granted, slice_of(walk.real.text));
    return walk.kind == PATH_FOLDER ? guard_inside(self, walk.real.text)
                                    : text_list_status(&self->holds.granted);
}

// A preset only says what to show in an emptied folder. It never uncovers what the owner hides.
static status grant_reading(file_survey *self, const rule_files *rules, slice written) {
    if (text_list_has(&rules->from_presets, written.data))
        return survey_add(self, written, (mount_entry){.role = MOUNT_KEPT});
    file_path path, real;
    TRY(survey_locate(self, written, self->project.text, &path));
    TRY(agent_path_resolve(self->reach, path.text, LINKS_REFUSED, &real));
    if (is_the_kernels(real.text))
        return failure(STATUS_INVALID, "the command has its own view of the kernel's files and devices");
    if (self->locks && survey_holds_home(self, real.text))
        return failure(STATUS_INVALID,
                       "that opens the whole home folder, which would undo `lock`; name less");
    return mounts_add(&self->mounts, (mount_entry){path.text, .role = MOUNT_READ});
}

// For a command with no private home. A shared cache would let one project's agent poison what the owner
// builds elsewhere.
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
                   (mount_entry){where->cache.text, MOUNT_PRIVATE, .if_absent = ABSENT_MAKE_FOLDER}));
    return mounts_add(&self->mounts,
                      (mount_entry){self->cache.text, MOUNT_WORKSPACE, .if_absent = ABSENT_MAKE_FOLDER});
}

static status grant_workspace(file_survey *self) {
    const char *workspace = self->workspace.text;
    if (!self->all_files && survey_holds_home(self, workspace))
        return failure(STATUS_INVALID,
                       "started in %s, the command could write all over your home folder, and so plant a way "
                       "out; start it in a project's folder, or pass --all-files",
                       workspace);
    if (is_the_kernels(workspace))
        return failure(STATUS_INVALID, "%s is the kernel's; start in a project's folder", workspace);
    TRY(mounts_add(&self->mounts, (mount_entry){workspace, .role = MOUNT_WORKSPACE}));
    // The project and the home folder may lie under a folder that is replaced by an empty one, so each
    // gets a mount.
    mount_role around = survey_get_default_role(self);
    // A repository above the home folder is not opened: it may hold the settings of the whole machine.
    bool opens_project = !survey_holds_home(self, self->project.text);
    TRY(mounts_add(&self->mounts,
                   (mount_entry){self->project.text, .role = opens_project ? MOUNT_WORKSPACE : around}));
    if (self->user_home.text[0])
        TRY(mounts_add(&self->mounts, (mount_entry){getenv("HOME"), .role = around}));
    TRY(opens_project ? survey_git_folder(self) : STATUS_OK);
    if (self->reviews) {
        text_list_add(&self->reviewed, slice_of(self->project.text));
        text_list_add_all(&self->reviewed, &self->git_folders);
        TRY(text_list_status(&self->reviewed));
    }
    if (strcmp(self->project.text, workspace) != 0)
        TRY(guard_inside(self, self->project.text));
    return guard_inside(self, workspace);
}

static status grant_lines(file_survey *self, const char *keyword, const text_list *paths) {
    for (size_t i = 0; i < paths->count; i++)
        if (grant_line(self, slice_of(paths->items[i])))
            return failure(STATUS_INVALID, "`%s %s`: %s", keyword, paths->items[i], status_message());
    return STATUS_OK;
}

status survey_writable(file_survey *self, const file_plan_options *options) {
    const rule_files *rules = options->rules;
    TRY(grant_workspace(self));
    TRY(grant_lines(self, "write", &rules->writable));
    for (size_t i = 0; i < rules->readable.count; i++)
        if (grant_reading(self, rules, slice_of(rules->readable.items[i])))
            return failure(STATUS_INVALID, "`read %s`: %s", rules->readable.items[i], status_message());
    if (self->has_layers) {
        TRY(mounts_add(&self->mounts, (mount_entry){options->home->cache.text, .role = MOUNT_PRIVATE}));
        return survey_home(self);
    }
    TRY(self->locks ? STATUS_OK : grant_lines(self, "history", &rules->history));
    return self->all_files ? STATUS_OK : grant_cache(self, options->home);
}

status survey_check_workspace(const file_survey *self) {
    static const char *const reasons[] = {
        [VIEW_READ_ONLY] = "must stay read-only",
        [VIEW_LAYER] = "is a part of the private home",
        [VIEW_FRESH] = "is replaced by an empty, private folder",
        [VIEW_HIDDEN] = "is hidden from the command",
    };
    const mount_entry *found = mounts_find(&self->mounts, self->workspace.text);
    if (mount_get_view(found) == VIEW_WRITABLE)
        return STATUS_OK;
    return failure(STATUS_INVALID,
                   "the working directory cannot be used, as %s %s; start in a project's folder", found->path,
                   reasons[mount_get_view(found)]);
}
