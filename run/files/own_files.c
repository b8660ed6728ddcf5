// Keeps stile's own files from the command, in every mode.
//
// stile saves a file by renaming a new one over it, and that undoes a mount on the old one. So whatever stile
// rewrites is guarded by its folder.
#include "base/os/process.h"
#include "run/files/file_survey.h"

// Of the wishes so far, one that opens `folder`, or with `or_below` a part of it.
static const mount_entry *find_grant(const file_survey *self, const char *folder, bool or_below) {
    for (const mount_entry *each = self->mounts.items; each < self->mounts.items + self->mounts.count;
         each++) {
        bool grants = each->role == MOUNT_WORKSPACE || each->role == MOUNT_WRITE ||
                      each->role == MOUNT_SOCKET ||
                      (or_below && (each->role == MOUNT_READ || each->role == MOUNT_STATE));
        if (grants && strcmp(each->path, self->cache.text) != 0 &&
            (or_below ? path_is_within(each->path, folder) : strcmp(each->path, folder) == 0))
            return each;
    }
    return NULL;
}

static status hide_folder(file_survey *self, const char *folder) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(path_walk_follow(folder, &walk));
    const mount_entry *grant = find_grant(self, walk.real.text, true);
    if (grant)
        return failure(STATUS_INVALID,
                       "%s cannot be opened to the command, as stile keeps its own files in %s; use a path "
                       "outside it, or move STILE_HOME",
                       grant->path, folder);
    return mounts_add(&self->mounts, (mount_entry){folder, MOUNT_PRIVATE, .if_absent = ABSENT_MAKE_FOLDER});
}

// For the files that `stile allow` and an answer of "always" rewrite.
static status guard_rules_folder(file_survey *self, const char *rules) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(path_walk_follow(rules, &walk));
    if (strcmp(walk.real.text, "/dev/null") == 0)
        return STATUS_OK;
    file_path folder = file_path_parent(walk.real.text);
    if (find_grant(self, folder.text, false))
        return failure(STATUS_INVALID,
                       "the rules file %s lies directly in a folder that the command can write; move it to a "
                       "folder of its own",
                       walk.real.text);
    return mounts_add(&self->mounts,
                      (mount_entry){folder.text, MOUNT_RULES, .if_absent = ABSENT_HOLD_FOLDER});
}

static status add_named(file_survey *self, const char *named, mount_entry wish) {
    return mounts_add_in(&self->mounts, *named == '/' ? "" : self->workspace.text, named, wish);
}

static status hide_passphrase(file_survey *self) {
    const char *named = getenv("STILE_PASSPHRASE_FILE");
    // A descriptor's path, as from <(...), does not exist in the sandbox.
    if (!named || !*named || path_is_within(named, "/dev/fd") || path_is_within(named, "/proc") ||
        strcmp(named, "/dev/stdin") == 0)
        return STATUS_OK;
    return add_named(self, named, (mount_entry){.role = MOUNT_PRIVATE});
}

static status show_binary(file_survey *self) {
    file_path binary, libraries;
    TRY(process_find_program(&binary));
    TRY(mounts_add(&self->mounts, (mount_entry){binary.text, .role = MOUNT_SHOWN}));
    status result = process_find_archive_folder(&libraries);
    if (result)
        return result == STATUS_NOT_FOUND ? STATUS_OK : result;
    // The program's folder is on the owner's PATH, and a shell loads completions from the `share` beside it.
    file_path bin = file_path_parent(binary.text);
    TRY(mounts_add(&self->mounts, (mount_entry){bin.text, .role = MOUNT_GUARDED}));
    TRY(mounts_add_in(&self->mounts, file_path_parent(bin.text).text, "share",
                      (mount_entry){.role = MOUNT_GUARDED}));
    return mounts_add(&self->mounts,
                      (mount_entry){libraries.text, MOUNT_SHOWN, .if_absent = ABSENT_HOLD_FOLDER});
}

status survey_own(file_survey *self, const file_plan_options *options) {
    const home *where = options->home;
    const file_path *folders[] = {&where->config, &where->data, &where->state, &where->runtime};
    for (size_t i = 0; i < COUNT(folders); i++)
        TRY(hide_folder(self, folders[i]->text));
    TRY(guard_rules_folder(self, where->rules.text));
    TRY(guard_rules_folder(self, where->project_rules.text));
    for (size_t i = 0; i < options->rules->paths.count; i++) {
        const char *path = options->rules->paths.items[i];
        TRY(mounts_add(&self->mounts, (mount_entry){path, MOUNT_RULES, .if_absent = ABSENT_HOLD_FILE}));
    }
    // Each may be a link to somewhere else.
    TRY(mounts_add_in(&self->mounts, where->data.text, "vault", (mount_entry){.role = MOUNT_PRIVATE}));
    TRY(mounts_add_in(&self->mounts, where->data.text, "vault.key", (mount_entry){.role = MOUNT_PRIVATE}));
    TRY(mounts_add_in(&self->mounts, where->state.text, "log", (mount_entry){.role = MOUNT_PRIVATE}));
    TRY(hide_passphrase(self));
    if (options->report)
        TRY(add_named(self, options->report,
                      (mount_entry){.role = MOUNT_RULES, .if_absent = ABSENT_HOLD_FILE}));
    TRY(mounts_add_in(&self->mounts, where->state.text, "trust",
                      (mount_entry){.role = MOUNT_SHOWN, .if_absent = ABSENT_MAKE_FOLDER}));
    return show_binary(self);
}
