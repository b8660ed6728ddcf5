#include "run/monitor/held_mounts.h"

#include "run/held/held_cache.h"
#include "run/held/held_store.h"
#include "run/home/layer.h"
#include "run/mounts/mount_points.h"

#include <fcntl.h>
#include <sys/mount.h>

bool held_mount_is_a_modules(const held_mount *self) {
    return self->held.kind == HELD_MODULE_SETTINGS || self->held.kind == HELD_MODULE_HOOKS;
}

tree_path held_mounts_at(const held_mounts *self, const held_mount *item, const char *within) {
    return tree_path_format(self->root, "%s%s", item->held.path, within);
}

// Both are named through descriptors, since mount() would follow a link that has just been planted.
static status bind_mount(const tree_path *source, const tree_path *place) {
    CLEANUP(descriptor_close) int from = tree_path_open(source, O_PATH), to = tree_path_open(place, O_PATH);
    if (from < 0 || to < 0 ||
        mount(descriptor_get_path(from).text, descriptor_get_path(to).text, NULL, MS_BIND | MS_REC, NULL) < 0)
        return failure_errno("cannot hold %s", place->path.text);
    return STATUS_OK;
}

static void unmount(const tree_path *place) {
    CLEANUP(descriptor_close)
    int folder = file_open_exact_at(place->root, file_path_parent(place->path.text).text, O_PATH);
    file_path named;
    if (!file_path_format(&named, "%s/%s", descriptor_get_path(folder).text,
                          file_path_name(place->path.text)))
        umount2(named.text, MNT_DETACH | UMOUNT_NOFOLLOW);
}

static bool are_one_file(const tree_path *one, const tree_path *other) {
    struct stat first, second;
    tree_path_examine(one, &first);
    tree_path_examine(other, &second);
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static tree_path locate_copy(const held_mount *item) {
    return item->is_cached ? held_cache_get_copy(&item->held) : held_path_at(&item->held, VERSION_COPY, "");
}

static bool is_settled(const held_mounts *self, const held_mount *item) {
    tree_path seen = held_mounts_at(self, item, ""), copy = locate_copy(item);
    return are_one_file(&seen, &copy);
}

// Shows a folder in the store's tmpfs, as a mount that has no peers.
static status mount_privately(const held_mounts *self, const tree_path *source, const char *key,
                              const char *name, tree_path *out) {
    out->root = self->root;
    TRY(layer_locate(self->store, key, name, &out->path));
    TRY(file_make_folders_exact(out->path.text));
    unmount(out);
    TRY(bind_mount(source, out));
    return mount(NULL, out->path.text, NULL, MS_PRIVATE, NULL) < 0
               ? failure_errno("cannot hold %s", source->path.text)
               : STATUS_OK;
}

// The real folder is kept in reach, for the parts of it that stay live.
static status keep_beneath(const held_mounts *self, const held_mount *item) {
    tree_path seen = held_mounts_at(self, item, ""), beneath;
    return mount_privately(self, &seen, item->held.key.text, "beneath", &beneath);
}

static status mount_live(const held_mounts *self, const held_mount *item, const char *within) {
    file_path top;
    TRY(layer_locate(self->store, item->held.key.text, "beneath", &top));
    tree_path real = tree_path_format(self->root, "%s%s", top.text, within),
              seen = held_mounts_at(self, item, within),
              copy = held_path_at(&item->held, VERSION_COPY, within);
    struct stat about;
    if (!tree_path_examine(&real, &about) || S_ISLNK(about.st_mode) || tree_path_is_mounted(&seen))
        return STATUS_OK;
    TRY(mount_point_make(&copy, S_ISDIR(about.st_mode), item->held.path, -1));
    return bind_mount(&real, &seen);
}

static status mount_copy(const held_mounts *self, const held_mount *item) {
    const held_path *held = &item->held;
    TRY(held_path_make_mountable(held));
    tree_path seen = held_mounts_at(self, item, ""),
              copy = tree_path_format(self->root, "%s%s", self->store->path.text,
                                      held_path_at(held, VERSION_COPY, "").path.text);
    struct stat real, own;
    tree_path_examine(&seen, &real);
    tree_path_examine(&copy, &own);
    if (S_ISLNK(real.st_mode) || S_ISLNK(own.st_mode) || S_ISDIR(real.st_mode) != S_ISDIR(own.st_mode))
        return failure(
            STATUS_INVALID,
            "%s is not the kind of file that its held change is; see `stile changes`, and discard that",
            held->path);
    TRY(item->live.count && S_ISDIR(own.st_mode) ? keep_beneath(self, item) : STATUS_OK);
    return bind_mount(&copy, &seen);
}

static status mark_open(held_mount *self) {
    tree_path open = held_path_note(&self->held, "open");
    TRY(tree_path_write(&open, SLICE("")));
    self->is_open = true;
    return STATUS_OK;
}

status held_mount_open(held_mount *self) {
    if (self->is_open)
        return STATUS_OK;
    TRY(held_cache_take_out(self->held.store, self->held.key.text));
    self->is_cached = false;
    TRY(held_path_save(&self->held));
    return mark_open(self);
}

// An owner who saves a file that the command has removed wants it back.
static status follow(held_mount *item) {
    const held_path *held = &item->held;
    tree_path real = held_path_at(held, VERSION_REAL, ""), parked = held_path_note(held, "parked"),
              base = held_path_at(held, VERSION_BASE, "");
    if (tree_path_is_leaf(&parked) && tree_path_is_leaf(&real)) {
        TRY(tree_path_remove(&parked));
        TRY(tree_path_remove(&base));
    }
    uint64_t stamp = held_path_stamp(held);
    status result = held_store_follow(held);
    item->stamp = result ? 0 : stamp;
    return result == STATUS_WAITING ? STATUS_OK : result;
}

status held_mounts_settle(const held_mounts *self, held_mount *item) {
    const held_path *held = &item->held;
    tree_path seen = held_mounts_at(self, item, ""), copy = held_path_at(held, VERSION_COPY, ""),
              base = held_path_at(held, VERSION_BASE, "");
    bool has_copy = tree_path_examine(&copy, &(struct stat){0});
    if (!is_settled(self, item)) {
        unmount(&seen);
        TRY(has_copy ? mount_copy(self, item) : STATUS_OK);
    }
    if (!has_copy)
        return tree_path_is_leaf(&base) ? held_path_park(held) : held_path_restore(held);
    for (size_t i = 0; i < item->live.count; i++)
        TRY(mount_live(self, item, item->live.items[i]));
    return STATUS_OK;
}

static status bring_up_to_date(const held_mounts *self, held_mount *item) {
    TRY(held_mount_open(item));
    status followed = follow(item);
    TRY(held_mounts_settle(self, item));
    return followed;
}

status held_mounts_tend(const held_mounts *self, held_mount *item) {
    if (item->is_deferred || ((item->is_cached ? held_cache_is_current(&item->held)
                                               : held_path_stamp(&item->held) == item->stamp) &&
                              is_settled(self, item)))
        return STATUS_OK;
    CLEANUP(descriptor_close) int lock = -1;
    TRY(project_store_lock(self->store, LOCK_TO_HOLD, &lock));
    return bring_up_to_date(self, item);
}

// `cache` is its folder, in this namespace. Another process may have taken the copy out of it.
static status mount_cached(const held_mounts *self, held_mount *item, const tree_path *cache) {
    tree_path seen = held_mounts_at(self, item, ""),
              copy = tree_path_format(cache->root, "%s/%s/copy", cache->path.text, item->held.key.text);
    return (tree_path_is_mounted(&seen) ? is_settled(self, item) : !bind_mount(&copy, &seen))
               ? STATUS_OK
               : bring_up_to_date(self, item);
}

static tree_path locate_cache(const held_mounts *self) {
    return tree_path_format(self->root, "%s" HELD_CACHE_FOLDER, self->store->path.text);
}

static status look_in_cache(held_mounts *self, held_mount *item) {
    held_path *held = &item->held;
    bool suits = held_cache_suits(held) && !held_path_has_note(held, "about");
    item->is_cached = suits && held_cache_is_current(held);
    if (item->is_cached)
        return STATUS_OK;
    TRY(held_cache_take_out(self->store, held->key.text));
    item->is_cached = suits && !held_path_has_note(held, "about") && held_cache_add(held);
    self->last_cached = item->is_cached ? store_time_now() : self->last_cached;
    return STATUS_OK;
}

static status open_one(held_mounts *self, file_layout layout, const hold *wanted) {
    held_mount *item = &self->items[self->count++];
    CLEANUP(text_list_free) text_list skipped = {0};
    TRY(holds_list_within(layout.holds, wanted, layout.mounts, &skipped, &item->live));
    TRY(held_path_init(self->store, wanted->path, wanted->kind, &skipped, &item->held));
    item->name = file_path_name(item->held.path);
    TRY(look_in_cache(self, item));
    if (item->is_cached) {
        // A copy that is mounted after bubblewrap would cover any of bubblewrap's mounts within the path.
        item->is_deferred = held_mount_is_a_modules(item) && !mounts_have_under(layout.mounts, wanted->path);
        tree_path cache = locate_cache(self);
        return item->is_deferred ? STATUS_OK : mount_cached(self, item, &cache);
    }
    tree_path real = held_path_at(&item->held, VERSION_REAL, "");
    if (!tree_path_examine(&real, &(struct stat){0}) && !held_path_has_note(&item->held, "about"))
        return STATUS_OK;
    // What the owner has changed since the last run is followed before it would be reported.
    TRY(held_path_save(&item->held));
    TRY(follow(item));
    TRY(mark_open(item));
    return held_mounts_settle(self, item);
}

status held_mounts_open(const project_store *store, file_layout layout, held_mounts *out) {
    *out = (held_mounts){store, calloc(layout.holds->count + 1, sizeof *out->items), 0, -1,
                         .planned = layout.holds};
    if (!out->items)
        return failure_memory();
    out->root = file_open_exact("/", O_PATH | O_DIRECTORY);
    CLEANUP(descriptor_close) int lock = -1;
    TRY(project_store_lock(store, LOCK_TO_HOLD, &lock));
    CLEANUP(buffer_free) buffer cached = {0};
    for (size_t i = 0; i < layout.holds->count; i++) {
        TRY(open_one(out, layout, &layout.holds->items[i]));
        buffer_put_text(&cached, out->items[i].is_cached ? out->items[i].held.key.text : "");
    }
    TRY(buffer_status(&cached));
    return held_cache_open(store, buffer_view(&cached));
}

// Each bind from a shared mount makes the next one slower, since the kernel visits all that came before. So
// the copies are bound from a private mount of the cache.
static status mount_deferred(held_mounts *self, held_mount *first, int sandbox) {
    CLEANUP(descriptor_close) int lock = -1;
    TRY(project_store_lock(self->store, LOCK_TO_HOLD, &lock));
    tree_path real = locate_cache(self), cache;
    TRY(mount_privately(self, &real, "cached", "view", &cache));
    CLEANUP(descriptor_close) int folder = tree_path_open(&cache, O_PATH);
    cache = (tree_path){folder, {""}};
    for (held_mount *item = first; item < self->items + self->count; item++) {
        if (!item->is_deferred)
            continue;
        item->is_deferred = false;
        TRY(mount_cached(self, item, &cache));
        tree_path seen = tree_path_format(sandbox, "%s", item->held.path), copy = locate_copy(item);
        if (!are_one_file(&seen, &copy))
            return failure(STATUS_REFUSED, MOUNTS_MOVED_MESSAGE, item->held.path);
    }
    return STATUS_OK;
}

status held_mounts_finish(held_mounts *self, pid_t inside) {
    held_mount *first = self->items, *end = self->items + self->count;
    while (first < end && !first->is_deferred)
        first++;
    char root[64];
    text_format(root, sizeof root, "/proc/%d/root", inside);
    CLEANUP(descriptor_close) int sandbox = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    TRY(first < end ? mount_deferred(self, first, sandbox) : STATUS_OK);
    held_cache_await_tick(self->last_cached);
    return STATUS_OK;
}

void held_mounts_free(held_mounts *self) {
    for (size_t i = 0; i < self->count; i++) {
        held_path_free(&self->items[i].held);
        text_list_free(&self->items[i].live);
    }
    if (self->items)
        descriptor_close(&self->root);
    free(self->items);
}

void held_mounts_end(const project_store *store) {
    CLEANUP(held_paths_free) held_paths all = {0};
    CLEANUP(descriptor_close) int root = file_open_exact("/", O_PATH | O_DIRECTORY);
    (void)!held_paths_load(store, &all); // the tidying that follows reports it
    for (size_t i = 0; i < all.count; i++) {
        tree_path seen = tree_path_format(root, "%s", all.items[i].path);
        unmount(&seen);
    }
}
