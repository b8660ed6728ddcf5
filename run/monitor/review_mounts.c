#include "run/monitor/review_mounts.h"

#include "run/held/changes.h"
#include "run/home/layer.h"
#include "run/review/folder_move.h"
#include "run/review/upper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>

// Each worktree has a layer of its own on the git folder that they share.
static store_key key_of(const review *held, const char *top) {
    return store_key_of(tree_path_format(-1, "%s%s", held->key.text, top).path.text);
}

static void unmount(const review *held) {
    for (size_t i = 0; i < held->tops.count; i++) {
        store_key key = key_of(held, held->tops.items[i]);
        file_path view;
        if (layer_locate(held->store, key.text, "view", &view))
            continue;
        umount2(view.text, MNT_DETACH);
        tree_path work = tree_path_format(held->store->folder, "/work/%s", key.text);
        (void)!tree_remove(AT_FDCWD, file_path_parent(view.text).text);
        (void)!tree_path_remove(&work);
    }
}

// Whether it is mounted on the layer itself, and not on another mount in it.
static bool is_on_layer(const mounts *table, const mount_entry *top, const mount_entry *item) {
    return item != top && path_is_within(item->path, top->path) && item->kind != PATH_ABSENT &&
           mount_get_view(mounts_find_around(table, item)) == VIEW_WRITABLE;
}

// The owner has nothing there to mount.
static bool is_only_a_place(const mount_entry *item) {
    return !mount_conceals(item) && lstat(item->path, &(struct stat){0}) < 0;
}

static status make_layer(const review *held, const mounts *table, const mount_entry *top, const char *view) {
    CLEANUP(layer_close) layer self = LAYER_NONE;
    TRY(layer_open(held->store, "work", key_of(held, top->path).text, &self));
    file_path files;
    TRY(file_path_format(&files, "%s%s%s", held->store->path.text, review_note(held, "files").path.text,
                         top->path));
    struct stat about;
    bool is_new = lstat(files.text, &about) < 0;
    TRY(layer_open_folder(files.text, &self.files));
    self.real = file_open_exact(top->path, O_PATH | O_DIRECTORY);
    if (self.real < 0 || fstat(self.real, &about) < 0 ||
        (is_new && fchmod(self.files, about.st_mode & ALLPERMS) < 0))
        return failure_errno("cannot open %s", top->path);
    for (const mount_entry *item = top; item < table->items + table->count; item++) {
        if (is_on_layer(table, top, item) && mount_conceals(item))
            TRY(layer_cut(&self, top, item->path));
        if (is_on_layer(table, top, item) && (mount_conceals(item) || is_only_a_place(item)))
            TRY(layer_fill(&self, top, item));
    }
    if (layer_mount(&self, view))
        return failure(
            STATUS_SYSTEM,
            "changes to %s cannot be held for review: %s. It refuses a folder that has a mount within "
            "it, and some file systems; unmount that, or work in a clone on a local disk",
            top->path, status_message());
    return STATUS_OK;
}

// Otherwise bubblewrap would make the place, and that would count as the command's change.
static status check_place(const review *held, const mounts *table, const mount_entry *top,
                          const mount_entry *item) {
    if (is_on_layer(table, top, item) && mount_conceals(item) &&
        !layer_is_cut(held->store, key_of(held, top->path).text, top, item->path))
        return failure(STATUS_REFUSED, "a run under review is open that does not hide %s; end that one first",
                       item->path);
    CLEANUP(descriptor_close) int view = file_open_exact(top->source, O_PATH);
    tree_path seen = layer_at(view, top, item->path);
    struct stat about;
    if (tree_path_examine(&seen, &about) && !S_ISLNK(about.st_mode) &&
        S_ISDIR(about.st_mode) == (item->kind == PATH_FOLDER))
        return STATUS_OK;
    return failure(
        STATUS_REFUSED,
        is_on_layer(table, top, item)
            ? "%s must be hidden or read-only, and a held change is in its way; apply or discard that"
            : "%s is writable within a folder that is hidden, which cannot be held for review",
        item->path);
}

static status set_source(mounts *table, mount_entry *item, const char *view, const char *within) {
    file_path path;
    slice kept;
    TRY(file_path_format(&path, "%s%s", view, within));
    TRY(arena_copy(&table->memory, slice_of(path.text), &kept));
    item->source = kept.data;
    return STATUS_OK;
}

static status cover(const review *held, mounts *table, mount_entry *top) {
    file_path view;
    TRY(layer_locate(held->store, key_of(held, top->path).text, "view", &view));
    TRY(layer_is_mounted(view.text) ? STATUS_OK : make_layer(held, table, top, view.text));
    for (mount_entry *item = top; item < table->items + table->count; item++) {
        bool is_writable = path_is_within(item->path, top->path) && mount_get_view(item) == VIEW_WRITABLE;
        if (is_writable || (is_on_layer(table, top, item) && is_only_a_place(item)))
            TRY(set_source(table, item, view.text, item->path + strlen(top->path)));
        if (item != top && (is_writable || is_on_layer(table, top, item)))
            TRY(check_place(held, table, top, item));
    }
    return STATUS_OK;
}

// A run that is not under review may have left changes to held paths. They join the rest.
static status take_over_held(const review *held, const mount_entry *top) {
    CLEANUP(changes_free) changes earlier = CHANGES_NONE;
    CLEANUP(descriptor_close) int view = file_open_exact(top->source, O_PATH);
    TRY(changes_load(held->store, &earlier));
    for (const change *each = earlier.items; each && each < earlier.items + earlier.count; each++) {
        if (!path_is_within(each->path, top->path) || each->conflicts ||
            held_path_has_note(each->held, "open"))
            continue;
        tree_path copy = held_path_at(each->held, VERSION_COPY, each->within),
                  seen = layer_at(view, top, each->path), own = review_commands(held, each->path);
        if (!tree_path_examine(&own, &(struct stat){0}) && !tree_path_copy(&copy, &seen, COPY_ATOMICALLY))
            TRY(change_discard(each));
    }
    return STATUS_OK;
}

status review_mounts_open(const project_store *store, file_layout layout, review_mounts *out) {
    if (!layout.reviewed->count)
        return STATUS_OK;
    CLEANUP(descriptor_close) int lock = -1;
    TRY(project_store_lock(store, LOCK_TO_REVIEW, &lock));
    TRY(review_make(store, layout.reviewed, layout.obeyed, &out->held));
    if (!review_is_in_use(&out->held))
        unmount(&out->held); // what a run that was killed has left
    TRY(review_join(&out->held, &out->joined));
    for (mount_entry *item = layout.mounts->items; item < layout.mounts->items + layout.mounts->count;
         item++) {
        if (!item->is_reviewed)
            continue;
        TRY(cover(&out->held, layout.mounts, item));
        TRY(take_over_held(&out->held, item));
    }
    return STATUS_OK;
}

static status prepare(const review *held, const call_place *place) {
    file_path path;
    tree_path file = tree_path_format(place->folder, "/%s", place->name);
    struct stat about;
    return tree_path_examine(&file, &about) && S_ISDIR(about.st_mode) && !tree_path_is_mounted(&file) &&
                   call_place_get_path(place, &path) && upper_shows_owners_folder(held, path.text)
               ? folder_move_prepare(held, place->folder, path.text)
               : STATUS_OK;
}

status review_mounts_prepare_rename(const review_mounts *self, const stopped_call *call,
                                    const call_place *destination) {
    CLEANUP(call_place_close) call_place source = CALL_PLACE_NONE;
    if (self->joined < 0 || !call_find(call, call->source, false, &source) ||
        !call_places_share_a_mount(&source, destination))
        return STATUS_OK;
    TRY(prepare(&self->held, &source));
    return call->flags & RENAME_EXCHANGE ? prepare(&self->held, destination) : STATUS_OK;
}

void review_mounts_close(review_mounts *self) {
    CLEANUP(descriptor_close) int lock = -1;
    bool is_locked = self->joined >= 0 && !project_store_lock(self->held.store, LOCK_TO_REVIEW, &lock);
    descriptor_close(&self->joined);
    if (is_locked && !review_is_in_use(&self->held))
        unmount(&self->held);
    review_close(&self->held);
}
