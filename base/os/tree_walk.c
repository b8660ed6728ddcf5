#include "base/os/tree_walk.h"

#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

// Each level holds a descriptor, and the path must leave room for that of the top.
enum { DEPTH_MAX = 64, LENGTH_MAX = PATH_MAX / 2 };

DIR *listing_open(int folder, const char *name) {
    CLEANUP(descriptor_close)
    int opened = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = opened < 0 ? NULL : fdopendir(opened);
    if (listing)
        descriptor_take(&opened);
    return listing;
}

const struct dirent *listing_next(DIR *listing) {
    const struct dirent *entry = NULL;
    while ((entry = readdir(listing)) &&
           (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
        continue;
    return entry;
}

void listing_close(DIR *listing) {
    closedir(listing);
}

typedef struct {
    tree_visitor *visit;
    void *context;
    char path[LENGTH_MAX + NAME_MAX + 2];
} walker;

// NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it
static status walk(walker *self, tree_entry entry, unsigned depth) {
    struct stat about;
    if (entry.type == DT_UNKNOWN && fstatat(entry.folder, entry.name, &about, AT_SYMLINK_NOFOLLOW) < 0)
        return STATUS_OK;
    entry.type = entry.type == DT_UNKNOWN ? (unsigned char)IFTODT(about.st_mode) : entry.type;
    status result = self->visit(self->context, &entry);
    if (result || entry.type != DT_DIR)
        return result == STATUS_WAITING ? STATUS_OK : result;
    size_t length = strlen(self->path);
    errno = ENAMETOOLONG;
    OWNED(listing_close)
    DIR *listing = depth < DEPTH_MAX && length < LENGTH_MAX ? listing_open(entry.folder, entry.name) : NULL;
    if (!listing) {
        entry.type = DT_UNKNOWN;
        result = errno == ENOENT ? STATUS_OK : self->visit(self->context, &entry);
        return result == STATUS_WAITING ? STATUS_OK : result;
    }
    for (const struct dirent *each; (each = listing_next(listing));) {
        text_format(self->path + length, sizeof self->path - length, "/%s", each->d_name);
        TRY(walk(self, (tree_entry){dirfd(listing), each->d_name, self->path, each->d_type}, depth + 1));
    }
    return STATUS_OK;
}

status tree_walk(int folder, const char *name, tree_visitor *visit, void *context) {
    walker self = {.visit = visit, .context = context};
    return walk(&self, (tree_entry){folder, name, self.path, DT_UNKNOWN}, 0);
}

bool tree_entry_unlock(const tree_entry *self, struct stat *about) {
    CLEANUP(descriptor_close) int file = openat(self->folder, self->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0 || fstat(file, about) < 0)
        return false;
    mode_t needed = S_ISDIR(about->st_mode) ? S_IRWXU : S_ISREG(about->st_mode) ? S_IRUSR : 0;
    if ((about->st_mode & needed) != needed)
        chmod(descriptor_get_path(file).text, (about->st_mode & ALLPERMS) | needed);
    return true;
}

// Removes what it can at once. A folder with something in it moves up to `top`, so that no depth is too
// great.
static bool empty_into(int top, int folder, const char *name) {
    OWNED(listing_close) DIR *listing = listing_open(folder, name);
    for (const struct dirent *each; listing && (each = listing_next(listing));) {
        tree_entry entry = {dirfd(listing), .name = each->d_name};
        char moved[24] = "";
        if (unlinkat(entry.folder, entry.name, 0) == 0 ||
            unlinkat(entry.folder, entry.name, AT_REMOVEDIR) == 0)
            continue;
        random_text(moved, sizeof moved - 1, SLICE("abcdefghijklmnopqrstuvwxyz"));
        if (!tree_entry_unlock(&entry, &(struct stat){0}) ||
            renameat(entry.folder, entry.name, top, moved) < 0)
            return false;
    }
    return listing != NULL;
}

static bool remove_flat(int folder, const char *name) {
    return unlinkat(folder, name, 0) == 0 || errno == ENOENT || unlinkat(folder, name, AT_REMOVEDIR) == 0;
}

static bool empty_folder(int folder, const char *name) {
    tree_entry_unlock(&(tree_entry){folder, .name = name}, &(struct stat){0});
    OWNED(listing_close) DIR *listing = listing_open(folder, name);
    for (const struct dirent *each; listing && (each = listing_next(listing));) {
        int top = dirfd(listing);
        if (!remove_flat(top, each->d_name) &&
            !(tree_entry_unlock(&(tree_entry){top, .name = each->d_name}, &(struct stat){0}) &&
              empty_into(top, top, each->d_name) && remove_flat(top, each->d_name)))
            return false;
    }
    return listing != NULL;
}

status tree_remove(int folder, const char *name) {
    while (!remove_flat(folder, name))
        if (errno != ENOTEMPTY || !empty_folder(folder, name))
            return failure_errno("cannot remove %s", name);
    return STATUS_OK;
}
