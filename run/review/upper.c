#include "run/review/upper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

#define OPAQUE "user.overlay.opaque"

bool upper_is_whiteout(const struct stat *about) {
    return S_ISCHR(about->st_mode) && !about->st_rdev;
}

bool upper_is_opaque(int folder) {
    char value = 0;
    return fgetxattr(folder, OPAQUE, &value, 1) == 1 && value == 'y';
}

static status fail_to_write(void) {
    return failure_errno("cannot write among the held changes");
}

status upper_make_opaque(int folder) {
    return fsetxattr(folder, OPAQUE, "y", 1, 0) < 0 ? fail_to_write() : STATUS_OK;
}

status upper_open_up(int folder, DIR *owners) {
    for (const struct dirent *each; owners && (each = listing_next(owners));) {
        CLEANUP(descriptor_close)
        int inner = openat(folder, each->d_name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (inner >= 0)
            TRY(upper_make_opaque(inner));
        else if (mknodat(folder, each->d_name, S_IFCHR, 0) < 0 && errno != EEXIST)
            return fail_to_write();
    }
    return fremovexattr(folder, OPAQUE) < 0 ? fail_to_write() : STATUS_OK;
}

bool upper_shows_owners_folder(const review *self, const char *path) {
    const char *top = review_find_top(self, path);
    tree_path each = review_commands(self, path), owners = review_owners(self, path);
    struct stat about;
    if (!top || !tree_path_examine(&owners, &about) || !S_ISDIR(about.st_mode))
        return false;
    for (; strlen(each.path.text) > strlen(top); each.path = file_path_parent(each.path.text)) {
        CLEANUP(descriptor_close) int folder = tree_path_open(&each, O_RDONLY | O_DIRECTORY);
        if (folder >= 0 && upper_is_opaque(folder))
            return false;
    }
    return true;
}

// An empty opaque folder takes the whiteout's place in one step.
static status replace_whiteout(const review *self, const char *path) {
    tree_path place = review_commands(self, path), owners = review_owners(self, path),
              spare = review_note(self, "spare");
    struct stat about;
    tree_path_examine(&owners, &about);
    TRY(tree_path_remove(&spare));
    const char *draft = spare.path.text + 1;
    CLEANUP(descriptor_close) int above = tree_path_open_parent(&place, O_PATH);
    CLEANUP(descriptor_close)
    int folder = mkdirat(spare.root, draft, 0700) < 0 ? -1 : tree_path_open(&spare, O_RDONLY);
    if (folder < 0 || upper_make_opaque(folder) || fchmod(folder, about.st_mode & ALLPERMS) < 0 ||
        renameat2(spare.root, draft, above, file_path_name(path), RENAME_EXCHANGE) < 0)
        return fail_to_write();
    return tree_path_remove(&spare);
}

static status open_up_at(const review *self, const char *path) {
    tree_path place = review_commands(self, path), owners = review_owners(self, path);
    struct stat about;
    if (!tree_path_examine(&place, &about))
        return STATUS_OK;
    if (upper_is_whiteout(&about))
        TRY(replace_whiteout(self, path));
    else if (!S_ISDIR(about.st_mode))
        return failure(STATUS_REFUSED, "the command has put a file in place of the folder %s; discard that",
                       path);
    CLEANUP(descriptor_close)
    int folder = tree_path_open(&place, O_RDONLY), above = tree_path_open_parent(&owners, O_PATH);
    OWNED(listing_close) DIR *listing = listing_open(above, file_path_name(path));
    return upper_is_opaque(folder) ? upper_open_up(folder, listing) : STATUS_OK;
}

status upper_discard(const review *self, const char *path) {
    tree_path place = review_commands(self, path);
    char *start = place.path.text + strlen(review_find_top(self, path));
    for (char *slash = start; *start && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        TRY(open_up_at(self, place.path.text));
    }
    return tree_path_remove(&place);
}
