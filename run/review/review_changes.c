#include "run/review/review_changes.h"

#include "base/os/path_walk.h"
#include "run/review/upper.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

// Each level holds two descriptors, and a path must leave room for one more name and for the store's own.
enum { DEPTH_MAX = 200, LENGTH_MAX = PATH_MAX - NAME_MAX - 128 };

typedef struct {
    const review *held;
    struct timespec mark;
    bool tidies;
    bool has_unlinked; // a hard link, and so changed the stamp of the others
    file_path path;
    review_changes *found;
} search;

// A folder on both sides. Either may be -1.
typedef struct {
    int commands, owners;
    bool covers;       // a name that the command's side lacks has been removed
    bool is_moved;     // the owner's folder, or one above it, has come here since the mark
    bool is_worked_in; // the owner has made or removed something in it since the mark
    unsigned depth;
} level;

// The mode that the owner's file would get.
static mode_t choose_mode(const struct stat *commands) {
    return S_ISDIR(commands->st_mode) ? commands->st_mode : commands->st_mode & ~(mode_t)(S_ISUID | S_ISGID);
}

static status examine(const search *self, int folder, const char *name, struct stat *out) {
    if (folder >= 0 && fstatat(folder, name, out, AT_SYMLINK_NOFOLLOW) == 0)
        return STATUS_OK;
    *out = (struct stat){0};
    return folder < 0 || errno == ENOENT ? STATUS_OK : failure_errno("cannot examine %s", self->path.text);
}

// What is put in a folder changes both of its times, and a rename or a chmod only one. After both, a folder
// that was moved here looks like one that was worked in. If the command has removed it, it is taken for the
// first.
static bool is_recent(const search *self, const level *around, const struct stat *owners, bool is_removed) {
    return store_time_is_from(owners->st_ctim, self->mark) &&
           (!S_ISDIR(owners->st_mode) || !store_time_is_from(owners->st_mtim, owners->st_ctim) ||
            (is_removed && around->is_worked_in));
}

static bool are_same(const search *self, const struct stat *commands, const struct stat *owners) {
    if (commands->st_mode != owners->st_mode && choose_mode(commands) != owners->st_mode)
        return false;
    if (!S_ISREG(owners->st_mode) && !S_ISLNK(owners->st_mode))
        return true;
    tree_path one = review_commands(self->held, self->path.text),
              other = review_owners(self->held, self->path.text);
    return tree_path_is_same(&one, &other);
}

static status visit(search *self, const level *around, const char *name);

// NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it
static status visit_all(search *self, const level *within, DIR *listing, bool only_covered) {
    size_t length = strlen(self->path.text);
    rewinddir(listing);
    for (const struct dirent *each; (each = listing_next(listing));) {
        if (only_covered &&
            fstatat(within->commands, each->d_name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0)
            continue;
        text_format(self->path.text + length, sizeof self->path.text - length, "/%s", each->d_name);
        TRY(visit(self, within, each->d_name));
        self->path.text[length] = '\0';
    }
    return STATUS_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it
static status descend(search *self, const level *around, const char *name, review_change *item) {
    OWNED(listing_close) DIR *commands = S_ISDIR(item->after) ? listing_open(around->commands, name) : NULL;
    OWNED(listing_close) DIR *owners = S_ISDIR(item->before) ? listing_open(around->owners, name) : NULL;
    item->is_unread = around->depth == DEPTH_MAX || strlen(self->path.text) > LENGTH_MAX ||
                      (S_ISDIR(item->after) && !commands) || (S_ISDIR(item->before) && !owners);
    if (item->is_unread)
        return STATUS_OK;
    struct stat about = {0};
    if (owners)
        fstat(dirfd(owners), &about);
    level within = {commands ? dirfd(commands) : -1,
                    owners ? dirfd(owners) : -1,
                    around->covers || !commands,
                    item->is_recent,
                    store_time_is_from(about.st_mtim, self->mark),
                    around->depth + 1};
    // On a full disk it stays opaque, which is read as well.
    if (!within.covers && upper_is_opaque(within.commands))
        within.covers = !self->tidies || upper_open_up(within.commands, owners);
    TRY(commands ? visit_all(self, &within, commands, false) : STATUS_OK);
    return owners && within.covers ? visit_all(self, &within, owners, true) : STATUS_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it
static status visit(search *self, const level *around, const char *name) {
    struct stat commands, owners;
    TRY(examine(self, around->commands, name, &commands));
    TRY(examine(self, around->owners, name, &owners));
    if (!commands.st_mode && !around->covers)
        return STATUS_OK;
    if (upper_is_whiteout(&commands))
        commands.st_mode = 0;
    review_change item = {
        self->path.text,
        owners.st_mode,
        choose_mode(&commands),
        .stamp =
            S_ISDIR(commands.st_mode) || !commands.st_mode ? 1U + commands.st_mode : file_stamp_of(&commands),
        .owners_stamp = owners.st_mode && !S_ISDIR(owners.st_mode) ? file_stamp_of(&owners) : 0,
        .is_recent = owners.st_mode &&
                     (around->is_moved || is_recent(self, around, &owners, !S_ISDIR(commands.st_mode)))};
    TRY(S_ISDIR(item.before) || S_ISDIR(item.after) ? descend(self, around, name, &item) : STATUS_OK);
    if (item.is_unread || !are_same(self, &commands, &owners))
        return review_changes_add(self->found, item);
    if (self->tidies && !around->covers &&
        unlinkat(around->commands, name, S_ISDIR(item.after) ? AT_REMOVEDIR : 0) == 0)
        self->has_unlinked |= S_ISREG(item.after) && commands.st_nlink > 1;
    else if (S_ISDIR(item.after))
        text_list_add(&self->found->folders, slice_of(item.path));
    return STATUS_OK;
}

static status visit_tops(search *self) {
    const review *held = self->held;
    review_changes_free(self->found);
    for (size_t i = 0; i < held->tops.count; i++) {
        const char *top = held->tops.items[i];
        tree_path commands = review_commands(held, top), owners = review_owners(held, top);
        CLEANUP(descriptor_close)
        int one = tree_path_open_parent(&commands, O_PATH), other = tree_path_open_parent(&owners, O_PATH);
        TRY(file_path_format(&self->path, "%s", top));
        TRY(visit(self, &(level){one, other, .covers = false}, file_path_name(top)));
    }
    review_changes_sort(self->found);
    return text_list_status(&self->found->folders);
}

status review_changes_find(const review *held, bool tidies, review_changes *out) {
    search self = {held, review_get_mark(held), tidies, .found = out};
    TRY(visit_tops(&self));
    return self.has_unlinked ? visit_tops(&self) : STATUS_OK;
}

status review_changes_add(review_changes *self, review_change item) {
    slice path;
    TRY(arena_copy(&self->memory, slice_of(item.path), &path));
    review_change *items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    if (!items)
        return failure_memory();
    item.path = path.data;
    items[self->count++] = item;
    self->items = items;
    return STATUS_OK;
}

static int compare(const void *first, const void *second) {
    return path_compare(((const review_change *)first)->path, ((const review_change *)second)->path);
}

void review_changes_sort(review_changes *self) {
    if (self->count)
        qsort(self->items, self->count, sizeof *self->items, compare);
}

review_change *review_changes_get(const review_changes *self, const char *path) {
    return self->count ? bsearch(&(review_change){.path = path}, self->items, self->count,
                                 sizeof *self->items, compare)
                       : NULL;
}

review_change *review_changes_skip(const review_changes *self, const review_change *item) {
    review_change *next = self->items + (item - self->items) + 1;
    while (next < self->items + self->count && path_is_within(next->path, item->path))
        next++;
    return next;
}

void review_changes_free(review_changes *self) {
    arena_free(&self->memory);
    text_list_free(&self->folders);
    *self = (review_changes){0};
}
