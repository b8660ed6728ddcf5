// What the private home covers: the home folder's dot-folders and files, and not its other folders.
#include "base/os/project.h"
#include "run/files/file_survey.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <unistd.h>

enum { COPIED_SIZE_MAX = 1 << 20 };

DEFINE_OWNED(DIR, closedir)
DEFINE_OWNED(FILE, endmntent)

// Where a dot-file is a link into a folder such as ~/dotfiles, that folder's repository is covered too.
static status cover_target(file_survey *self, const char *link) {
    file_path real, folder, top;
    struct stat about;
    if (lstat(link, &about) < 0 || !S_ISLNK(about.st_mode) ||
        agent_path_resolve(self->reach, link, LINKS_REFUSED, &real) || stat(real.text, &about) < 0 ||
        !path_is_within(real.text, self->user_home.text) ||
        slice_starts_with(slice_after(slice_of(real.text), strlen(self->user_home.text)), SLICE("/.")))
        return STATUS_OK;
    folder = S_ISDIR(about.st_mode) ? real : file_path_parent(real.text);
    TRY(project_find(folder.text, &top));
    return survey_layer(self, top.text);
}

static status cover_link_targets(file_survey *self) {
    static const char *const patterns[] = {".[!.]*", ".[!.]*/*", ".config/*/*"};
    for (size_t i = 0; i < COUNT(patterns); i++) {
        CLEANUP(globfree) glob_t found = {0};
        TRY(survey_match(self->user_home.text, slice_of(patterns[i]), &found));
        for (size_t at = 0; at < found.gl_pathc; at++)
            TRY(cover_target(self, found.gl_pathv[at]));
    }
    return STATUS_OK;
}

status survey_home(file_survey *self) {
    const char *top = self->user_home.text;
    TRY(mounts_add(&self->mounts, (mount_entry){getenv("HOME"), .role = MOUNT_LAYER}));
    if (self->locks)
        return STATUS_OK;
    OWNED(closedir) DIR *listing = opendir(top);
    if (!listing)
        return failure_errno("cannot list %s", top);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat about;
        if (entry->d_name[0] != '.' &&
            fstatat(dirfd(listing), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(about.st_mode))
            TRY(mounts_add_in(&self->mounts, top, entry->d_name, (mount_entry){.role = MOUNT_OUTSIDE}));
    }
    return cover_link_targets(self);
}

typedef struct {
    text_list all;
    text_list foreign; // of a kind that overlayfs may refuse, or wait for
} mount_points;

static void mount_points_free(mount_points *self) {
    text_list_free(&self->all);
    text_list_free(&self->foreign);
}

static status list_mount_points(mount_points *out) {
    OWNED(endmntent) FILE *listing = setmntent("/proc/self/mounts", "re");
    if (!listing)
        return failure_errno("cannot list the mounts");
    for (const struct mntent *each; (each = getmntent(listing));) {
        text_list_add(&out->all, slice_of(each->mnt_dir));
        if (!slice_list_has(SLICE("ext2,ext3,ext4,xfs,btrfs,f2fs,zfs,tmpfs,overlay"),
                            slice_of(each->mnt_type)))
            text_list_add(&out->foreign, slice_of(each->mnt_dir));
    }
    TRY(text_list_status(&out->foreign));
    return text_list_status(&out->all);
}

bool survey_is_foreign(const char *path) {
    CLEANUP(mount_points_free) mount_points known = {0};
    return list_mount_points(&known) || text_list_has(&known.foreign, path);
}

static bool has_mount_beneath(const mount_points *known, const char *path) {
    for (size_t i = 0; i < known->all.count; i++)
        if (path_is_within(known->all.items[i], path) && strcmp(known->all.items[i], path) != 0)
            return true;
    return false;
}

// Each folder in it becomes a layer. Its small files will be copied, and the others are read-only.
static status split(file_survey *self, const mount_points *known, const char *top) {
    OWNED(closedir) DIR *listing = opendir(top);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        file_path path;
        struct stat about;
        TRY(file_path_format(&path, "%s/%s", top, entry->d_name));
        if (slice_list_has(SLICE(".,.."), slice_of(entry->d_name)) || lstat(path.text, &about) < 0)
            continue;
        bool can_be_used = access(path.text, R_OK) == 0 && !text_list_has(&known->foreign, path.text);
        if (S_ISDIR(about.st_mode))
            TRY(mounts_add(&self->mounts,
                           (mount_entry){path.text, .role = can_be_used ? MOUNT_PART : MOUNT_OUTSIDE}));
        else if (S_ISREG(about.st_mode) && (about.st_size > COPIED_SIZE_MAX || !can_be_used))
            TRY(mounts_add(&self->mounts, (mount_entry){path.text, .role = MOUNT_OUTSIDE}));
    }
    return mounts_resettle(&self->mounts);
}

status survey_split_layers(file_survey *self) {
    CLEANUP(mount_points_free) mount_points known = {0};
    TRY(list_mount_points(&known));
    // What a split adds comes after the layer, which keeps its place.
    for (size_t i = 0; i < self->mounts.count; i++) {
        mount_entry *item = &self->mounts.items[i];
        item->is_split =
            mount_get_view(item) == VIEW_LAYER && !item->is_locked && has_mount_beneath(&known, item->path);
        TRY(item->is_split ? split(self, &known, item->path) : STATUS_OK);
    }
    return STATUS_OK;
}
