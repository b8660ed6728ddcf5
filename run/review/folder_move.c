#include "run/review/folder_move.h"

#include "base/pack.h"
#include "base/random.h"
#include "run/review/upper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { DEPTH_MAX = 200 };

static bool is_a_mount(int folder, const char *name) {
    tree_path file = tree_path_format(folder, "/%s", name);
    return tree_path_is_mounted(&file);
}

// NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it
static bool link_all(int from, const char *name, int to, const char *new_name, unsigned depth) {
    struct stat about;
    if (fstatat(from, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (!S_ISDIR(about.st_mode))
        return linkat(from, name, to, new_name, 0) == 0 || errno == EEXIST;
    bool can_go_on = depth < DEPTH_MAX && !is_a_mount(from, name);
    errno = EBUSY;
    if (!can_go_on || (mkdirat(to, new_name, 0700) < 0 && errno != EEXIST))
        return false;
    OWNED(listing_close) DIR *source = listing_open(from, name);
    OWNED(listing_close) DIR *copy = listing_open(to, new_name);
    if (!source || !copy)
        return false;
    for (const struct dirent *each; (each = listing_next(source));)
        if (!link_all(dirfd(source), each->d_name, dirfd(copy), each->d_name, depth + 1))
            return false;
    return fchmod(dirfd(copy), about.st_mode & ALLPERMS) == 0 &&
           futimens(dirfd(copy), (struct timespec[]){about.st_atim, about.st_mtim}) == 0;
}

// Entry by entry, since tree_remove renames folders.
// NOLINTNEXTLINE(misc-no-recursion): link_all has been through it
static bool remove_all(int folder, const char *name) {
    OWNED(listing_close) DIR *listing = listing_open(folder, name);
    for (const struct dirent *each; listing && (each = listing_next(listing));)
        if (!remove_all(dirfd(listing), each->d_name))
            return false;
    return unlinkat(folder, name, listing ? AT_REMOVEDIR : 0) == 0;
}

static status write_note(const tree_path *note, bool is_whole, const char *path) {
    CLEANUP(buffer_free) buffer text = {0};
    pack_number(&text, 1, is_whole);
    pack_text(&text, path);
    TRY(tree_path_make_parents(note, NULL));
    return tree_path_write(note, buffer_view(&text));
}

status folder_move_prepare(const review *held, int above, const char *path) {
    char draft[] = ".stile-moving-XXXXXXXX";
    random_text(strchr(draft, 'X'), 8, SLICE("abcdefghijklmnopqrstuvwxyz"));
    const char *name = file_path_name(path);
    tree_path note = review_note(held, tree_path_format(-1, "moving/%s", draft).path.text);
    TRY(write_note(&note, false, path));
    bool is_whole = link_all(above, name, above, draft, 0) && !write_note(&note, true, path);
    if (is_whole && remove_all(above, name) && renameat(above, draft, above, name) == 0)
        return tree_path_remove(&note);
    int cause = errno;
    if (!is_whole || (link_all(above, draft, above, name, 0) && !write_note(&note, false, path))) {
        TRY(tree_remove(above, draft));
        TRY(tree_path_remove(&note));
    }
    errno = cause;
    return failure_errno("cannot rename the folder %s under review", path);
}

static status recover(void *context, const tree_entry *entry) {
    const review *held = context;
    tree_path note = tree_path_format(entry->folder, "/%s", entry->name);
    CLEANUP(buffer_free) buffer text = {0};
    if (entry->type != DT_REG)
        return STATUS_OK;
    TRY(tree_path_read(&note, &text));
    unpacker fields = {.rest = buffer_view(&text)};
    bool is_whole = unpack_number(&fields, 1);
    tree_path place = review_commands(held, unpack_text(&fields));
    CLEANUP(descriptor_close) int above = fields.failed ? -1 : tree_path_open_parent(&place, O_PATH);
    OWNED(listing_close) DIR *draft = listing_open(above, entry->name);
    if (draft && is_whole) {
        TRY(upper_make_opaque(dirfd(draft)));
        TRY(tree_path_remove(&place));
        if (renameat(above, entry->name, above, file_path_name(place.path.text)) < 0)
            return failure_errno("cannot finish moving %s", place.path.text);
    } else if (draft) {
        TRY(tree_remove(above, entry->name));
    }
    return tree_path_remove(&note);
}

status folder_move_recover(const review *held) {
    tree_path notes = review_note(held, "moving");
    return tree_path_walk(&notes, recover, (void *)held);
}
