#include "run/mounts/mounts.h"

#include "base/os/terminal.h"

#include <sys/stat.h>

enum { MOUNTS_MAX = 2000 }; // bubblewrap takes 9000 arguments

typedef struct followed_link {
    const char *path, *text;
    const char *end; // the real path that it led to
    mount_role role; // of that path
} followed_link;

#define OVER(view) (1U << (view))
#define OVER_HOST (OVER(VIEW_READ_ONLY) | OVER(VIEW_WRITABLE) | OVER(VIEW_LAYER))
#define OVER_LOCKED OVER(VIEW_HIDDEN + 1)
#define OVER_EMPTY (OVER(VIEW_FRESH) | OVER(VIEW_HIDDEN))

// For each role: the view that it gives, and the views that it may be mounted over (`needed`). A mount that
// is wanted over any other view is dropped. So a read-only guard never uncovers a hidden path, wherever a
// planted link points it.
static const struct {
    mount_view view;
    unsigned needed;
} roles[] = {
    [MOUNT_ANCHOR] = {VIEW_WRITABLE, OVER(VIEW_WRITABLE)},
    [MOUNT_LINK] = {VIEW_READ_ONLY, OVER_EMPTY},
    [MOUNT_KEPT] = {VIEW_READ_ONLY, OVER(VIEW_FRESH)},
    [MOUNT_LOCKED] = {VIEW_HIDDEN, OVER(VIEW_READ_ONLY) | OVER(VIEW_FRESH)},
    [MOUNT_TOOL] = {VIEW_READ_ONLY, OVER_LOCKED},
    [MOUNT_COPY] = {VIEW_READ_ONLY, OVER_LOCKED},
    [MOUNT_PUBLIC] = {VIEW_READ_ONLY, OVER(VIEW_HIDDEN)},
    [MOUNT_READ] = {VIEW_READ_ONLY, OVER_EMPTY},
    [MOUNT_OUTSIDE] = {VIEW_READ_ONLY, OVER(VIEW_LAYER)},
    [MOUNT_PART] = {VIEW_LAYER, OVER(VIEW_LAYER)},
    [MOUNT_LAYER] = {VIEW_LAYER, OVER(VIEW_READ_ONLY) | OVER(VIEW_FRESH)},
    [MOUNT_OTHER_AGENT] = {VIEW_FRESH, OVER(VIEW_READ_ONLY) | OVER(VIEW_LAYER)},
    [MOUNT_WORKSPACE] = {VIEW_WRITABLE, OVER_HOST | OVER_EMPTY},
    [MOUNT_GUARDED] = {VIEW_READ_ONLY, OVER(VIEW_WRITABLE)},
    [MOUNT_READ_ONLY] = {VIEW_READ_ONLY, OVER(VIEW_WRITABLE) | OVER(VIEW_LAYER)},
    [MOUNT_CREDENTIAL] = {VIEW_HIDDEN, OVER_HOST},
    [MOUNT_OTHER_LOGIN] = {VIEW_HIDDEN, OVER_HOST},
    [MOUNT_STATE] = {VIEW_LAYER, OVER_HOST | OVER(VIEW_FRESH)},
    [MOUNT_WRITE] = {VIEW_WRITABLE, OVER_HOST | OVER_EMPTY},
    [MOUNT_HIDE] = {VIEW_HIDDEN, OVER_HOST},
    [MOUNT_SOCKET] = {VIEW_READ_ONLY, OVER_HOST | OVER_EMPTY},
    [MOUNT_FRESH] = {VIEW_FRESH, OVER_HOST | OVER_EMPTY},
    [MOUNT_PROC] = {VIEW_FRESH, OVER_HOST},
    [MOUNT_DEV] = {VIEW_FRESH, OVER_HOST},
    [MOUNT_TEXT] = {VIEW_READ_ONLY, OVER_HOST | OVER_EMPTY},
    [MOUNT_RULES] = {VIEW_READ_ONLY, OVER(VIEW_WRITABLE)},
    [MOUNT_SHOWN] = {VIEW_READ_ONLY, OVER(VIEW_WRITABLE) | OVER(VIEW_LAYER) | OVER_EMPTY},
    [MOUNT_PRIVATE] = {VIEW_HIDDEN, OVER_HOST | OVER(VIEW_FRESH)},
};

mount_view mount_get_view(const mount_entry *self) {
    return roles[self->role].view;
}

bool mount_conceals(const mount_entry *self) {
    return (OVER(mount_get_view(self)) & OVER_EMPTY) || self->role == MOUNT_TEXT || self->role == MOUNT_STATE;
}

bool mount_shows_hosts_files(const mount_entry *self) {
    return self->role <= MOUNT_WRITE && !self->is_locked && (OVER(mount_get_view(self)) & OVER_HOST);
}

bool mount_is_locked(const mount_entry *self) {
    return self->role == MOUNT_LOCKED || self->is_locked;
}

void mount_settle_absence(mount_entry *self) {
    if (self->kind == PATH_ABSENT)
        self->kind = self->if_absent == ABSENT_HOLD_FILE ? PATH_FILE : PATH_FOLDER;
    self->if_absent = ABSENT_SKIP;
}

static status keep_text(mounts *self, slice text, const char **out) {
    slice copy;
    TRY(arena_copy(&self->memory, text, &copy));
    *out = copy.data;
    return STATUS_OK;
}

static status append(mounts *self, slice path, mount_entry item) {
    mount_entry *items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    if (!items)
        return failure_memory();
    self->items = items;
    TRY(keep_text(self, path, &item.path));
    items[self->count++] = item;
    return STATUS_OK;
}

static status append_anchor(mounts *self, slice folder) {
    return append(self, folder, (mount_entry){.role = MOUNT_ANCHOR, .kind = PATH_FOLDER});
}

status mounts_note_links(mounts *self, const path_walk *walk, mount_role role) {
    for (size_t i = 0; i < walk->link_count; i++) {
        followed_link link = {.role = role};
        TRY(keep_text(self, slice_of(walk->links[i].path), &link.path));
        TRY(keep_text(self, slice_of(walk->links[i].text), &link.text));
        TRY(keep_text(self, slice_of(walk->real.text), &link.end));
        followed_link *links = arena_grow(&self->memory, self->links, self->link_count, sizeof *links);
        if (!links)
            return failure_memory();
        links[self->link_count++] = link;
        self->links = links;
    }
    for (size_t i = 0; i < walk->folders.count && role >= MOUNT_RULES; i++)
        TRY(append_anchor(self, slice_of(walk->folders.items[i])));
    return STATUS_OK;
}

// If a regular file stands where the path needs a folder, the mount goes on that file, so that it
// cannot be replaced.
static void stop_at_file(path_walk *walk) {
    struct stat about;
    file_path above = file_path_parent(walk->real.text);
    while (above.text[1] && lstat(above.text, &about) < 0)
        above = file_path_parent(above.text);
    if (above.text[1] && !S_ISDIR(about.st_mode)) {
        walk->real = above;
        walk->kind = PATH_FILE;
    }
}

status mounts_add(mounts *self, mount_entry wish) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(path_walk_follow_near(&self->passed, wish.path, &walk));
    if (walk.kind == PATH_BARRED || (walk.kind == PATH_ABSENT && !wish.if_absent && !mount_conceals(&wish)))
        return STATUS_OK;
    if (walk.kind == PATH_ABSENT &&
        (wish.role == MOUNT_GUARDED || wish.role == MOUNT_READ_ONLY || wish.role == MOUNT_RULES))
        stop_at_file(&walk);
    wish.kind = walk.kind;
    TRY(mounts_note_links(self, &walk, wish.role));
    return append(self, slice_of(walk.real.text), wish);
}

status mounts_add_in(mounts *self, const char *folder, const char *name, mount_entry wish) {
    file_path path;
    TRY(file_path_format(&path, "%s/%s", folder, name));
    wish.path = path.text;
    return mounts_add(self, wish);
}

static const mount_entry *find_among(const mount_entry *items, size_t count, const char *path) {
    while (--count && !path_is_within(path, items[count].path))
        continue;
    return &items[count];
}

const mount_entry *mounts_find(const mounts *self, const char *path) {
    return find_among(self->items, self->count, path);
}

const mount_entry *mounts_find_around(const mounts *self, const mount_entry *item) {
    return item == self->items ? item : find_among(self->items, (size_t)(item - self->items), item->path);
}

bool mounts_have_within(const mounts *self, const mount_entry *item) {
    for (const mount_entry *each = item + 1; each < self->items + self->count; each++)
        if (path_is_within(each->path, item->path))
            return true;
    return false;
}

bool mounts_have_under(const mounts *self, const char *path) {
    for (const mount_entry *each = self->items; each < self->items + self->count; each++)
        if (path_is_within(each->path, path))
            return true;
    return false;
}

void mounts_skip_locked(mounts *self) {
    for (mount_entry *item = self->items + 1; item < self->items + self->count; item++) {
        if (mount_get_view(item) == VIEW_HIDDEN && mount_is_locked(mounts_find_around(self, item)) &&
            !mounts_have_within(self, item)) {
            item->kind = PATH_ABSENT;
            item->if_absent = ABSENT_SKIP;
        }
    }
}

static int compare(const void *first, const void *second) {
    const mount_entry *a = first, *b = second;
    int order = strcmp(a->path, b->path);
    return order                ? order
           : a->role != b->role ? (int)b->role - (int)a->role
                                : (int)b->if_absent - (int)a->if_absent;
}

// What is locked counts as empty for a mount that shows something. For one that hides it counts as the
// host's, so that a toolchain within a hidden folder stays hidden.
static unsigned views_of(const mount_entry *around) {
    if (!mount_is_locked(around))
        return OVER(mount_get_view(around));
    return OVER_LOCKED | OVER(VIEW_HIDDEN) | OVER(around->is_locked ? VIEW_LAYER : VIEW_READ_ONLY);
}

static bool is_needed(const mount_entry *item, const mount_entry *around) {
    mount_view view = mount_get_view(around);
    if (item->role == MOUNT_TEXT && item->kind == PATH_ABSENT)
        return views_of(around) & OVER_EMPTY;
    // A layer can do what a mount cannot: hide a file that the owner makes later.
    if (item->kind == PATH_ABSENT && !item->if_absent && item->role != MOUNT_LINK)
        return view == VIEW_LAYER;
    if (item->role == MOUNT_PUBLIC)
        return around->role == MOUNT_CREDENTIAL;
    if (item->role == MOUNT_LAYER && around->role == MOUNT_READ_ONLY)
        return false;
    if (item->role == MOUNT_ANCHOR && !path_is_replaceable(item->path))
        return false;
    if (item->role == MOUNT_READ_ONLY && mount_is_locked(around))
        return false;
    if (item->role == MOUNT_LOCKED && (mount_is_locked(around) || around->role == MOUNT_READ))
        return false;
    if (item->role == MOUNT_TOOL && around->role == MOUNT_OTHER_AGENT)
        return true;
    if (item->role == MOUNT_COPY && item->text && view == VIEW_FRESH)
        return true;
    return views_of(around) & roles[item->role].needed;
}

// Whether a weaker wish may replace the strongest one for its path. If the strongest was dropped, the
// enclosing mount is already as strict, and a weaker wish could only loosen it. The exceptions leave
// the path read-only.
static bool may_stand_in(const mount_entry *item, const mount_entry *winner) {
    if (item->role == MOUNT_LOCKED)
        return false;
    // A layer is dropped within another, which may be locked.
    if (winner->role == MOUNT_LAYER && (item->role == MOUNT_READ || item->role == MOUNT_TOOL))
        return true;
    return ((item->role >= MOUNT_KEPT && item->role <= MOUNT_OUTSIDE) || item->role == MOUNT_READ_ONLY) &&
           mount_get_view(winner) == VIEW_READ_ONLY;
}

// A `read` line is the weakest wish, so as not to undo any that grants more. It does undo the hiding that is
// a default.
static void drop_what_is_read(mounts *self) {
    for (const mount_entry *read = self->items; read < self->items + self->count; read++)
        for (mount_entry *each = self->items; read->role == MOUNT_READ && each < self->items + self->count;
             each++)
            if (each->role < MOUNT_STATE && mount_conceals(each) && strcmp(each->path, read->path) == 0)
                *each = *read;
}

static status prune(mounts *self) {
    qsort(self->items, self->count, sizeof *self->items, compare);
    size_t kept = 1;
    mount_entry winner = self->items[0];
    for (size_t i = 1; i < self->count; i++) {
        mount_entry item = self->items[i];
        if (strcmp(item.path, winner.path) != 0)
            winner = item;
        else if (!may_stand_in(&item, &winner))
            continue;
        if (strcmp(self->items[kept - 1].path, item.path) != 0 &&
            is_needed(&item, find_among(self->items, kept, item.path)))
            self->items[kept++] = item;
        if (kept > MOUNTS_MAX)
            return failure(STATUS_INVALID, "over %d paths need a mount, such as %s; hide whole folders",
                           MOUNTS_MAX, item.path);
    }
    self->count = kept;
    return STATUS_OK;
}

// Nothing can be mounted on a link, so one in a writable folder cannot be held in place.
static status judge_replaceable(const followed_link *link) {
    if (link->role >= MOUNT_RULES || link->role == MOUNT_SOCKET)
        return failure(STATUS_INVALID,
                       "%s is a symbolic link that the command could replace; name %s by that real path",
                       link->path, link->end);
    if (link->role == MOUNT_GUARDED || link->role == MOUNT_READ_ONLY)
        terminal_notice("warning: the command can replace the symbolic link %s, which leads to %s",
                        link->path, link->end);
    return STATUS_OK;
}

static bool is_uncovering(mount_role role) {
    return roles[role].view != VIEW_HIDDEN && (roles[role].needed & (OVER_EMPTY | OVER_LOCKED));
}

static status settle_links(mounts *self) {
    size_t settled = self->count;
    for (size_t i = 0; i < self->link_count; i++) {
        const followed_link *link = &self->links[i];
        const mount_entry *around = find_among(self->items, settled, link->path);
        if (mount_get_view(around) == VIEW_WRITABLE && path_is_replaceable(link->path))
            TRY(judge_replaceable(link));
        if ((views_of(around) & OVER_EMPTY) && is_uncovering(link->role))
            TRY(append(self, slice_of(link->path), (mount_entry){.role = MOUNT_LINK, .text = link->text}));
    }
    return prune(self);
}

// Makes each writable folder above a guarded path a mount point, which cannot be renamed. Otherwise renaming
// it would carry the guard away and leave the path free to be made again.
static status anchor_parents(mounts *self) {
    for (size_t i = 1, settled = self->count; i < settled; i++)
        // The table is sorted, so a folder above the previous item too has been anchored already.
        for (file_path above = file_path_parent(self->items[i].path);
             above.text[1] && !path_is_within(self->items[i - 1].path, above.text);
             above = file_path_parent(above.text))
            if (mount_get_view(find_among(self->items, settled, above.text)) == VIEW_WRITABLE)
                TRY(append_anchor(self, slice_of(above.text)));
    return prune(self);
}

status mounts_resettle(mounts *self) {
    TRY(prune(self));
    return anchor_parents(self);
}

status mounts_settle(mounts *self) {
    drop_what_is_read(self);
    TRY(prune(self));
    TRY(settle_links(self));
    return anchor_parents(self);
}

status mounts_cover(mounts *self, const char *path, slice text, bool is_writable) {
    mount_entry item = {.role = MOUNT_TEXT, .size = text.length, .kind = PATH_FILE};
    const mount_entry *around = mounts_find(self, path);
    if (is_writable)
        item.copy = mount_conceals(around) && mount_get_view(around) != VIEW_LAYER &&
                            strcmp(around->path, path) != 0 && around->role != MOUNT_HIDE &&
                            around->role != MOUNT_LOCKED
                        ? TEXT_PLAIN
                        : TEXT_BOUND;
    TRY(keep_text(self, text, &item.text));
    TRY(append(self, slice_of(path), item));
    return mounts_resettle(self);
}

status mounts_add_moved_socket(mounts *self, const char *source, const char *path) {
    mount_entry item = {.role = MOUNT_SOCKET, .kind = PATH_SOCKET};
    TRY(keep_text(self, slice_of(source), &item.source));
    TRY(append(self, slice_of(path), item));
    return mounts_resettle(self);
}

void mounts_free(mounts *self) {
    arena_free(&self->memory);
    *self = (mounts){0};
}
