#include "run/monitor/held_calls.h"

#include "base/os/path_walk.h"
#include "run/held/held_settings.h"
#include "run/held/held_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

typedef struct {
    const held_mounts *all;
    const policy *rules;
    const stopped_call *call;
    const call_place *destination;
    held_mount *item; // that the destination is, or is live in; or NULL
    const char *live; // which part of it, or NULL
} request;

static const char *find_live(const held_mount *item, const char *name) {
    for (size_t i = 0; i < item->live.count; i++)
        if (strcmp(item->live.items[i] + 1, name) == 0)
            return item->live.items[i];
    return NULL;
}

static bool is_part_of_a_record(const held_mounts *all, const char *name) {
    return all->planned->worktrees.count &&
           slice_list_has(SLICE("HEAD,index,gitdir,commondir"), slice_of(name));
}

bool held_calls_know_name(const held_mounts *held, const char *name) {
    for (const held_mount *each = held->items; each < held->items + held->count; each++)
        if (strcmp(each->name, name) == 0 || find_live(each, name))
            return true;
    return is_part_of_a_record(held, name);
}

static bool is_folder_of(const call_place *place, const char *path) {
    struct stat one, other;
    return fstat(place->folder, &one) == 0 && stat(path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

// By the folder's inode, since a sandbox of the command's own may have it at another path. There are too many
// submodules for that.
static held_mount *find_held(const held_mounts *all, const call_place *place, const char **live) {
    file_path path = {""};
    for (held_mount *each = all->items; each < all->items + all->count; each++) {
        if ((*live = find_live(each, place->name)) && is_folder_of(place, each->held.path))
            return each;
        *live = NULL;
        if (strcmp(each->name, place->name) != 0)
            continue;
        if (!held_mount_is_a_modules(each) ? is_folder_of(place, file_path_parent(each->held.path).text)
                                           : (path.text[0] || call_place_get_path(place, &path)) &&
                                                 strcmp(path.text, each->held.path) == 0)
            return each;
    }
    return NULL;
}

static bool is_above_one(const held_mounts *all, const call_place *place) {
    file_path path;
    if (!call_place_get_path(place, &path))
        return false;
    for (const held_mount *each = all->items; each < all->items + all->count; each++)
        if (path_is_within(each->held.path, path.text))
            return true;
    return false;
}

static status finish(const request *self, int error) {
    call_finish(self->call, error);
    return STATUS_OK;
}

static tree_path copy_of(const request *self) {
    return held_path_at(&self->item->held, VERSION_COPY, "");
}

// The kind of file that the command has there, or 0.
static mode_t type_of_copy(const request *self) {
    tree_path copy = copy_of(self);
    struct stat about;
    tree_path_examine(&copy, &about);
    return about.st_mode & S_IFMT;
}

static status make_copy(const request *self, mode_t mode) {
    tree_path copy = copy_of(self);
    const char *name = copy.path.text + 1;
    TRY(held_mount_open(self->item));
    if ((S_ISDIR(mode) ? mkdirat(copy.root, name, 0777) : mknodat(copy.root, name, mode, 0)) < 0)
        return failure_errno("cannot hold %s", self->item->held.path);
    return held_mounts_settle(self->all, self->item);
}

static status create_file(const request *self) {
    if (type_of_copy(self))
        return STATUS_WAITING;
    TRY(make_copy(self, S_IFREG | S_IRUSR | S_IWUSR | (self->call->mode & ACCESSPERMS)));
    if (!(self->call->flags & O_EXCL))
        return STATUS_WAITING;
    tree_path copy = copy_of(self);
    CLEANUP(descriptor_close)
    int file = tree_path_open(&copy, (int)(self->call->flags & (O_ACCMODE | O_APPEND)));
    if (file < 0)
        return failure_errno("cannot hold %s", self->item->held.path);
    call_give_file(self->call, file);
    return STATUS_OK;
}

static status make_folder_copy(const request *self) {
    tree_path base = held_path_at(&self->item->held, VERSION_BASE, "");
    if (tree_path_is_leaf(&base))
        return failure(STATUS_REFUSED, "%s is a held file, and cannot become a folder",
                       self->item->held.path);
    return make_copy(self, S_IFDIR);
}

// A folder that is real stays in view when the command removes it, so it may be made again while it is empty.
static status make_folder(const request *self) {
    tree_path copy = copy_of(self);
    if (type_of_copy(self))
        return type_of_copy(self) == S_IFDIR && tree_path_is_empty(&copy) ? finish(self, 0) : STATUS_WAITING;
    TRY(make_folder_copy(self));
    return finish(self, 0);
}

static status remove_copy(const request *self) {
    tree_path copy = copy_of(self);
    TRY(tree_path_remove(&copy));
    TRY(held_mounts_settle(self->all, self->item));
    return finish(self, 0);
}

static status remove_folder(const request *self) {
    tree_path copy = copy_of(self), base = held_path_at(&self->item->held, VERSION_BASE, "");
    if (type_of_copy(self) != S_IFDIR)
        return STATUS_WAITING;
    if (!tree_path_is_empty(&copy))
        return finish(self, ENOTEMPTY);
    if (!held_path_is_only_a_placeholder(&self->item->held))
        return finish(self, 0);
    TRY(tree_path_remove(&base));
    return remove_copy(self);
}

// The owner's git cannot do without these for as long as a run lasts.
static status remove_file(const request *self) {
    const held_mount *item = self->item;
    bool is_needed =
        item->held.kind == HELD_SETTINGS || slice_list_has(SLICE(".git,commondir"), slice_of(item->name));
    tree_path base = held_path_at(&item->held, VERSION_BASE, "");
    if (is_needed && tree_path_is_leaf(&base))
        return failure(STATUS_REFUSED,
                       "could not remove %s, since your own git needs it; remove it outside the run",
                       item->held.path);
    return type_of_copy(self) == S_IFREG ? remove_copy(self) : STATUS_WAITING;
}

static status make_live_folder(const request *self) {
    tree_path real = held_path_at(&self->item->held, VERSION_REAL, self->live),
              inner = tree_path_format(real.root, "%s/.", real.path.text);
    if (tree_path_examine(&real, &(struct stat){0}))
        return STATUS_WAITING;
    TRY(tree_path_make_parents(&inner, NULL));
    TRY(held_mounts_settle(self->all, self->item));
    return finish(self, 0);
}

static status remove_live_folder(const request *self) {
    const held_path *held = &self->item->held;
    tree_path seen = held_mounts_at(self->all, self->item, self->live),
              real = held_path_at(held, VERSION_REAL, self->live),
              copy = held_path_at(held, VERSION_COPY, self->live);
    if (!tree_path_is_mounted(&seen) || !tree_path_is_empty(&real))
        return STATUS_WAITING;
    CLEANUP(descriptor_close) int top = tree_path_open(&seen, O_PATH);
    tree_path nothing = held_path_note(held, "nothing");
    if (umount2(descriptor_get_path(top).text, MNT_DETACH) < 0)
        return STATUS_WAITING;
    TRY(tree_path_copy(&nothing, &real, COPY_ATOMICALLY));
    TRY(tree_path_copy(&nothing, &copy, COPY_ATOMICALLY));
    return finish(self, 0);
}

static bool is_mounted_file(const call_place *place) {
    tree_path file = tree_path_format(place->folder, "/%s", place->name);
    return tree_path_is_mounted(&file) && tree_path_is_leaf(&file);
}

// This process is not stopped by the sandbox's mounts as the caller is, so the source must not be one.
static bool may_be_moved(const call_place *source, const call_place *destination) {
    tree_path file = tree_path_format(source->folder, "/%s", source->name);
    struct stat about, from, to;
    return tree_path_examine(&file, &about) && S_ISREG(about.st_mode) && !tree_path_is_mounted(&file) &&
           fstat(source->folder, &from) == 0 && fstat(destination->folder, &to) == 0 &&
           from.st_dev == to.st_dev && faccessat(source->folder, ".", W_OK, 0) == 0;
}

static status save_settings(const request *self) {
    const held_path *held = &self->item->held;
    bool moved = false;
    TRY(held_settings_apply_to(held) ? held_settings_save(held, self->rules, &moved) : STATUS_OK);
    return moved ? held_store_note_moved(held) : STATUS_OK;
}

// Programs save a file by renaming a new one over it. On a file that is a mount, held or not, it is written
// in place instead.
static status save_by_renaming(const request *self, const call_place *source) {
    const call_place *destination = self->destination;
    if (!may_be_moved(source, destination) || self->call->flags & ~(unsigned)RENAME_NOREPLACE)
        return self->item ? finish(self, EXDEV) : STATUS_WAITING;
    if (self->item && !type_of_copy(self))
        TRY(make_copy(self, S_IFREG | 0644));
    else if (self->call->flags)
        return STATUS_WAITING;
    if (!is_mounted_file(destination) || faccessat(destination->folder, destination->name, W_OK, 0) < 0)
        return self->item ? finish(self, type_of_copy(self) == S_IFDIR ? EISDIR : EBUSY) : STATUS_WAITING;
    tree_path from = tree_path_format(source->folder, "/%s", source->name),
              to = tree_path_format(destination->folder, "/%s", destination->name);
    TRY(tree_path_copy(&from, &to, COPY_IN_PLACE));
    TRY(self->item ? save_settings(self) : STATUS_OK);
    return finish(self, unlinkat(source->folder, source->name, 0) < 0 ? errno : 0);
}

static status refuse_odd_entry(void *is_held, const tree_entry *entry) {
    tree_path each = tree_path_format(entry->folder, "/%s", entry->name);
    bool is_plain = entry->type == DT_REG || entry->type == DT_LNK || entry->type == DT_DIR;
    return is_plain && (!tree_path_is_mounted(&each) || (*(bool *)is_held && !*entry->path)) ? STATUS_OK
                                                                                             : STATUS_REFUSED;
}

static status remove_entry(void *context, const tree_entry *entry) {
    (void)context;
    TRY(*entry->path ? tree_remove(entry->folder, entry->name) : STATUS_OK);
    return *entry->path ? STATUS_WAITING : STATUS_OK;
}

// A held path is a mount of its own, so the kernel moves nothing into it or out of it. This copies and
// removes, where the caller itself could. `from` is the same request, with the source as its destination.
static status move_by_copying(const request *self, const request *from) {
    tree_path source = tree_path_format(from->destination->folder, "/%s", from->destination->name),
              place = tree_path_format(self->destination->folder, "/%s", self->destination->name);
    struct stat moved, replaced;
    tree_path_examine(&source, &moved);
    bool is_there = tree_path_examine(&place, &replaced);
    if (tree_path_walk(&source, refuse_odd_entry, &(bool){from->item != NULL}) ||
        (self->item && !S_ISDIR(moved.st_mode)) || faccessat(source.root, ".", W_OK, 0) < 0 ||
        faccessat(place.root, ".", W_OK, 0) < 0)
        return finish(self, EXDEV);
    file_path outer, inner;
    if (!call_place_get_path(from->destination, &outer) || !call_place_get_path(self->destination, &inner) ||
        path_is_within(inner.text, outer.text))
        return finish(self, EINVAL);
    if (is_there && S_ISDIR(moved.st_mode) != S_ISDIR(replaced.st_mode))
        return finish(self, S_ISDIR(moved.st_mode) ? ENOTDIR : EISDIR);
    // An empty held folder stands for one that was removed.
    if (is_there && (!tree_path_is_empty(&place) || (self->call->flags && !self->item)))
        return finish(self, self->call->flags ? EEXIST : ENOTEMPTY);
    TRY(self->item && !is_there ? make_folder_copy(self) : STATUS_OK);
    TRY(tree_path_copy_all(&source, &place));
    TRY(from->item ? tree_path_walk(&source, remove_entry, NULL) : tree_path_remove(&source));
    return !from->item ? finish(self, 0) : S_ISDIR(moved.st_mode) ? remove_folder(from) : remove_file(from);
}

static bool is_within_one(const held_mounts *all, const call_place *place) {
    file_path path;
    return call_place_get_path(place, &path) && holds_find(all->planned, path.text);
}

// A folder above a held path would carry it away, or bring one in unseen. To move one fails as a move between
// file systems does, and mv then copies.
static status rename_any(const request *self) {
    CLEANUP(call_place_close) call_place source = CALL_PLACE_NONE;
    CLEANUP(descriptor_close) int lock = -1;
    struct stat about;
    if (!call_find(self->call, self->call->source, false, &source) ||
        fstatat(source.folder, source.name, &about, AT_SYMLINK_NOFOLLOW) < 0)
        return STATUS_WAITING;
    request from = {self->all, self->rules, self->call, .destination = &source};
    from.item = find_held(self->all, &source, &from.live);
    if (self->item && self->item == from.item && !self->live && !from.live)
        return finish(self, 0);
    if (!self->live && !S_ISDIR(about.st_mode) && (self->item || is_mounted_file(self->destination)))
        return save_by_renaming(self, &source);
    bool is_exchange = self->call->flags & ~(unsigned)RENAME_NOREPLACE;
    if (self->live || from.live ||
        ((is_exchange || !S_ISREG(about.st_mode)) &&
         ((!from.item && is_above_one(self->all, &source)) ||
          (!self->item && is_above_one(self->all, self->destination)))))
        return finish(self, EXDEV);
    bool is_held = self->item || from.item;
    if (!is_held && (call_places_share_a_mount(&source, self->destination) ||
                     !(is_within_one(self->all, &source) || is_within_one(self->all, self->destination))))
        return STATUS_WAITING;
    if (is_exchange)
        return finish(self, EXDEV);
    TRY(self->item ? STATUS_OK : project_store_lock(self->all->store, LOCK_TO_HOLD, &lock));
    TRY(from.item && from.item->is_cached ? held_mount_open(from.item) : STATUS_OK);
    return move_by_copying(self, &from);
}

static status refuse_link(const request *self) {
    file_path path;
    if (faccessat(self->destination->folder, self->destination->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0 ||
        !call_place_get_path(self->destination, &path))
        return STATUS_WAITING;
    return failure(STATUS_REFUSED,
                   "%s cannot be made a link or a special file, since it is held or has a held path within "
                   "it. If git wanted the link, it now takes it as deleted: look at the command's commits, "
                   "and check that branch out outside the run",
                   path.text);
}

static status answer(const request *self) {
    switch (self->call->kind) {
    case CALL_CREATE:
        return self->live ? STATUS_WAITING : create_file(self);
    case CALL_MKDIR:
        return self->live ? make_live_folder(self) : make_folder(self);
    case CALL_UNLINK:
        return self->live ? STATUS_WAITING : remove_file(self);
    case CALL_RMDIR:
        return self->live ? remove_live_folder(self) : remove_folder(self);
    case CALL_RENAME:
        return rename_any(self);
    default:
        return refuse_link(self);
    }
}

// Git is about to compare files or to change its settings, and must not work from a copy that the owner has
// outdated.
static status catch_up(const held_mounts *all, bool is_for_settings) {
    for (held_mount *each = all->items; each < all->items + all->count; each++)
        if (!held_mount_is_a_modules(each) && is_for_settings == (each->held.kind == HELD_SETTINGS))
            TRY(held_mounts_tend(all, each));
    return STATUS_OK;
}

static status keep_record(const held_mounts *all, const call_place *file) {
    file_path path;
    if (!is_part_of_a_record(all, file->name) || !call_place_get_path(file, &path))
        return STATUS_WAITING;
    path = file_path_parent(path.text);
    return holds_keep_record(all->planned, path.text)
               ? failure(STATUS_REFUSED,
                         "kept %s, since the command cannot write that worktree; remove it outside the run",
                         path.text)
               : STATUS_WAITING;
}

status held_calls_answer(const held_mounts *held, const policy *rules, const stopped_call *call,
                         const call_place *destination) {
    request self = {held, rules, call, .destination = destination};
    self.item = find_held(held, destination, &self.live);
    if (self.item) {
        CLEANUP(descriptor_close) int lock = -1;
        TRY(held_mounts_tend(held, self.item));
        TRY(project_store_lock(held->store, LOCK_TO_HOLD, &lock));
        TRY(self.item->is_cached ? held_mount_open(self.item) : STATUS_OK);
        return answer(&self);
    }
    bool locks_settings = strcmp(destination->name, "config.lock") == 0;
    if (call->kind == CALL_CREATE && (locks_settings || strcmp(destination->name, "index.lock") == 0))
        (void)!catch_up(held, locks_settings); // the monitor's own round reports a failure
    if (call->kind == CALL_UNLINK)
        return keep_record(held, destination);
    if (call->kind == CALL_LINK && is_above_one(held, destination))
        return refuse_link(&self);
    return call->kind == CALL_RENAME ? rename_any(&self) : STATUS_WAITING;
}
