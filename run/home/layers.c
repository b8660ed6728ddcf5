#include "run/home/layers.h"

#include "run/home/layer.h"
#include "run/mounts/mount_points.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/xattr.h>
#include <unistd.h>

// One lower folder may not lie within another, so these have a file system of their own.
status layers_begin(const project_store *store) {
    file_path path;
    TRY(file_path_format(&path, "%s/mounts", store->path.text));
    TRY(file_make_folders_exact(path.text));
    if (!layer_is_mounted(path.text) &&
        mount("stile", path.text, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0700") < 0)
        return failure_errno("cannot mount a tmpfs in a user namespace");
    return STATUS_OK;
}

// overlayfs leaves folders in `work` that nobody can list, which would stop a backup.
static void unmount_all(const project_store *store, const char *work) {
    file_path path;
    if (file_path_format(&path, "%s/mounts", store->path.text) == STATUS_OK)
        umount2(path.text, MNT_DETACH);
    (void)!tree_remove(store->folder, work);
}

void layers_end(const project_store *store) {
    unmount_all(store, "work");
}

void layers_end_trial(const project_store *store) {
    unmount_all(store, "trial");
}

status layers_try(const project_store *store) {
    CLEANUP(layer_close) layer trial = LAYER_NONE;
    file_path path;
    TRY(layer_open(store, "trial", "work", &trial));
    TRY(file_path_format(&path, "%s/trial/files", store->path.text));
    TRY(layer_open_folder(path.text, &trial.files));
    if (fsetxattr(trial.files, "user.stile", "", 0, 0) < 0)
        return failure(STATUS_SYSTEM,
                       "the file system of %s has no extended attributes; set XDG_STATE_HOME to a folder on "
                       "ext4, XFS or btrfs",
                       store->path.text);
    TRY(layer_locate(store, "work", "view", &path));
    if (layer_mount(&trial, path.text))
        return failure(
            STATUS_SYSTEM,
            "%s; it needs Linux 5.13, and stile's state on a local file system that is no overlay itself",
            status_message());
    return STATUS_OK;
}

static const mount_entry *find_whole(const mounts *table, const mount_entry *item) {
    while (item->role == MOUNT_PART)
        item = mounts_find_around(table, item);
    return item;
}

static store_key key_of(const mounts *table, const mount_entry *item) {
    return layer_key_of(item->path, find_whole(table, item)->is_locked);
}

// A part of a split layer writes where the whole layer would, so that its files stay when the mount beneath
// comes or goes.
static status open_files(const project_store *store, const mounts *table, const mount_entry *item,
                         int notices, int *out) {
    const mount_entry *whole = find_whole(table, item);
    store_key key = key_of(table, whole);
    file_path path;
    CLEANUP(descriptor_close) int top = -1;
    TRY(file_path_format(&path, "%s/layers/%s/files", store->path.text, key.text));
    TRY(layer_open_folder(path.text, &top));
    tree_path name = tree_path_format(store->folder, "/layers/%s/path", key.text),
              part = layer_at(top, whole, item->path);
    TRY(tree_path_write(&name, slice_of(whole->path)));
    TRY(item == whole ? STATUS_OK : mount_point_make(&part, true, whole->path, notices));
    *out = item == whole ? descriptor_take(&top) : tree_path_open(&part, O_RDONLY | O_DIRECTORY);
    return *out < 0 ? failure_errno("cannot open %s", path.text) : STATUS_OK;
}

// Settles what is to be mounted at a concealed path. What is absent needs no placeholder in the owner's own
// home folder.
static void choose_kind(const mounts *table, mount_entry *item) {
    if (item->if_absent || mounts_have_within(table, item))
        mount_settle_absence(item);
}

static bool needs_no_mount(const mounts *table, const mount_entry *item) {
    return item->role == MOUNT_CREDENTIAL && !mounts_have_within(table, item);
}

static status cut_out(const layer *self, const mounts *table, const mount_entry *top,
                      const mount_entry *item) {
    TRY(layer_cut(self, top, item->path));
    return item->kind == PATH_ABSENT || needs_no_mount(table, item) ? STATUS_OK : layer_fill(self, top, item);
}

// A locked layer has only what is put in it.
static status furnish(const layer *self, const mounts *table, const mount_entry *top,
                      const mount_entry *item) {
    // If the owner has put a link where a folder was shown, that folder's mount point would cover the link.
    tree_path written = layer_at(self->files, top, item->path);
    struct stat about;
    if (item->role == MOUNT_LINK && tree_path_examine(&written, &about) && S_ISDIR(about.st_mode) &&
        tree_path_is_empty(&written))
        TRY(tree_path_remove(&written));
    if (item->role == MOUNT_COPY || item->role == MOUNT_LINK)
        return layer_supply(self, top, item);
    return item->kind == PATH_ABSENT || needs_no_mount(table, item) ? STATUS_OK : layer_fill(self, top, item);
}

// The run that made a locked layer may have shown less than this one. A change beneath a mounted overlay need
// not show, so it is made through the overlay too.
static status furnish_mounted(const project_store *store, const mounts *table, const mount_entry *top,
                              int notices) {
    CLEANUP(layer_close) layer self = LAYER_NONE;
    CLEANUP(descriptor_close) int view = file_open_exact(top->source, O_PATH);
    file_path path;
    TRY(layer_locate(store, key_of(table, top).text, "fill", &path));
    TRY(layer_open_folder(path.text, &self.fill));
    self.real = file_open_exact(top->path, O_PATH | O_DIRECTORY);
    for (const mount_entry *item = top + 1; item < table->items + table->count; item++) {
        if (mounts_find_around(table, item) != top)
            continue;
        tree_path fill = layer_at(self.fill, top, item->path), seen = layer_at(view, top, item->path);
        struct stat about;
        TRY(item->role == MOUNT_PART ? mount_point_make(&seen, true, top->path, notices) : STATUS_OK);
        if ((item->role != MOUNT_COPY && item->role != MOUNT_LINK) ||
            (tree_path_examine(&fill, &about) && about.st_size))
            continue;
        TRY(layer_supply(&self, top, item));
        if (!tree_path_examine(&seen, &about) || !about.st_size)
            TRY(tree_path_make_parents(&seen, &fill) ? STATUS_SYSTEM
                                                     : tree_path_copy(&fill, &seen, COPY_IN_PLACE));
    }
    return STATUS_OK;
}

typedef struct {
    const layer *into;
    const mounts *table;
    const mount_entry *top;
} skeleton;

// A split layer cannot have the real folder under it, so it has copies of what lies directly in that.
static status copy_entry(void *context, const tree_entry *entry) {
    const skeleton *self = context;
    if (!*entry->path)
        return STATUS_OK;
    file_path path;
    TRY(file_path_format(&path, "%s%s", self->top->path, entry->path));
    const mount_entry *decides = mounts_find(self->table, path.text);
    tree_path real = layer_at(self->into->real, self->top, path.text),
              fill = layer_at(self->into->fill, self->top, path.text);
    if (decides == self->top && (entry->type == DT_REG || entry->type == DT_LNK))
        TRY(tree_path_copy(&real, &fill, COPY_IN_PLACE));
    else if (decides != self->top && !mount_conceals(decides))
        TRY(mount_point_make(&fill, entry->type == DT_DIR, self->top->path, -1));
    return STATUS_WAITING;
}

// The layer that a settings file is in, or NULL.
static const mount_entry *find_layer_of(const mounts *table, const char *path) {
    const mount_entry *found = mounts_find(table, path);
    found = found->role == MOUNT_COPY ? mounts_find_around(table, found) : found;
    return mount_get_view(found) == VIEW_LAYER ? found : NULL;
}

static tree_path locate_saved(const project_store *store, const mounts *table, const mount_entry *top,
                              const char *path) {
    const mount_entry *whole = find_whole(table, top);
    return tree_path_format(store->folder, "/layers/%s/files%s", key_of(table, whole).text,
                            path + strlen(whole->path));
}

status layers_read_saved(const project_store *store, const mounts *table, const char *path, buffer *out) {
    const mount_entry *top = find_layer_of(table, path);
    if (!top)
        return STATUS_NOT_FOUND;
    tree_path saved = locate_saved(store, table, top, path);
    struct stat about;
    if (!tree_path_examine(&saved, &about))
        return STATUS_NOT_FOUND;
    return S_ISREG(about.st_mode) ? tree_path_read(&saved, out) : STATUS_REFUSED;
}

// A mask lies above the owner's file, so it is the mask that overlayfs copies when the command writes there.
static status supply_masks(const layer *self, file_layout layout, const mount_entry *top) {
    for (size_t i = 0; i < layout.keys->mask_count; i++) {
        const key_mask *mask = &layout.keys->masks[i];
        if (mask->text.length && mounts_find(layout.mounts, mask->path) == top)
            TRY(layer_supply(self, top, &(mount_entry){mask->path, MOUNT_COPY, .text = mask->text.data}));
    }
    return STATUS_OK;
}

// The command's own version hides the mask. And another run may have made the layer, with no mask or another.
static status renew_mask(const project_store *store, const mounts *table, const key_mask *mask) {
    const mount_entry *top = find_layer_of(table, mask->path);
    if (!top)
        return STATUS_OK;
    tree_path saved = locate_saved(store, table, top, mask->path);
    slice wanted = tree_path_examine(&saved, &(struct stat){0}) ? mask->saved : mask->text;
    if (!wanted.length)
        return STATUS_OK;
    CLEANUP(descriptor_close) int view = file_open_exact(top->source, O_PATH);
    tree_path seen = layer_at(view, top, mask->path);
    CLEANUP(buffer_free) buffer text = {0};
    struct stat about;
    if (!tree_path_examine(&seen, &about) ||
        (!tree_path_read(&seen, &text) && slice_equal(buffer_view(&text), wanted)))
        return STATUS_OK;
    return tree_path_write(&seen, wanted)
               ? failure(STATUS_SYSTEM,
                         "cannot put stand-ins in the private home's %s: %s; run `stile home reset %s`",
                         mask->path, status_message(), mask->path)
               : STATUS_OK;
}

static status make_layer(const project_store *store, file_layout layout, const mount_entry *top,
                         int notices) {
    const mounts *table = layout.mounts;
    CLEANUP(layer_close) layer self = LAYER_NONE;
    TRY(layer_open(store, "work", key_of(table, top).text, &self));
    TRY(open_files(store, table, top, notices, &self.files));
    self.real = file_open_exact(top->path, O_PATH | O_DIRECTORY);
    struct stat about;
    if (self.real < 0
            ? errno != ENOENT
            : fstat(self.real, &about) < 0 || fchmod(self.files, (about.st_mode & ACCESSPERMS) | S_IRWXU) < 0)
        return failure_errno("cannot open %s", top->path);
    for (const mount_entry *item = top + 1; item < table->items + table->count; item++)
        if (path_is_within(item->path, top->path) && mounts_find_around(table, item) == top)
            TRY(top->is_locked         ? furnish(&self, table, top, item)
                : mount_conceals(item) ? cut_out(&self, table, top, item)
                                       : STATUS_OK);
    TRY(top->is_split ? tree_walk(self.real, ".", copy_entry, &(skeleton){&self, table, top}) : STATUS_OK);
    TRY(supply_masks(&self, layout, top));
    if (top->is_split || top->is_locked)
        descriptor_close(&self.real);
    if (layer_mount(&self, top->source))
        return failure(STATUS_SYSTEM, "cannot put %s in the private home: %s; name it in a `readonly` line",
                       top->path, status_message());
    return STATUS_OK;
}

static bool is_cut(const project_store *store, const mounts *table, const mount_entry *top,
                   const char *path) {
    return top->is_locked || layer_is_cut(store, key_of(table, top).text, top, path);
}

// A credential that is cut out needs no mount, so a tool may write its own. Anything else is also hidden
// where only the private home has it.
static void choose_mount(const project_store *store, const mounts *table, const mount_entry *top,
                         mount_entry *item) {
    item->is_cut_out = needs_no_mount(table, item) && is_cut(store, table, top, item->path);
    if (item->kind != PATH_ABSENT || item->role == MOUNT_CREDENTIAL)
        return;
    CLEANUP(descriptor_close) int view = file_open_exact(top->source, O_PATH);
    tree_path seen = layer_at(view, top, item->path);
    struct stat about;
    if (tree_path_examine(&seen, &about) && !S_ISLNK(about.st_mode))
        item->kind = S_ISDIR(about.st_mode) ? PATH_FOLDER : PATH_FILE;
}

// The run that made the layer may have hidden this one's file, as another agent's.
static status uncover(const project_store *store, file_layout layout, const mount_entry *top,
                      const char *path) {
    const mounts *table = layout.mounts;
    CLEANUP(descriptor_close) int view = file_open_exact(top->source, O_PATH);
    tree_path seen = layer_at(view, top, path), real = tree_path_format(store->host, "%s", path);
    struct stat about;
    if (!is_cut(store, table, top, path) || (tree_path_examine(&seen, &about) && about.st_size))
        return STATUS_OK;
    for (size_t i = 0; i < layout.keys->mask_count; i++)
        if (layout.keys->masks[i].text.length && strcmp(layout.keys->masks[i].path, path) == 0)
            return tree_path_write(&seen, layout.keys->masks[i].text);
    return tree_path_copy(&real, &seen, COPY_IN_PLACE);
}

// Also readies a locked layer that is mounted already.
static status find_source(const project_store *store, mounts *table, mount_entry *item, int notices) {
    file_path view;
    slice source;
    TRY(layer_locate(store, key_of(table, item).text, "view", &view));
    TRY(arena_copy(&table->memory, slice_of(view.text), &source));
    item->source = source.data;
    return item->is_locked && layer_is_mounted(view.text) ? furnish_mounted(store, table, item, notices)
                                                          : STATUS_OK;
}

status layers_mount(const project_store *store, file_layout layout, int notices) {
    mounts *table = layout.mounts;
    mount_entry *first = table->items, *end = first + table->count;
    for (mount_entry *item = first; item < end; item++)
        if (mount_conceals(item) && mount_get_view(mounts_find_around(table, item)) == VIEW_LAYER)
            choose_kind(table, item);
    for (mount_entry *item = first; item < end; item++)
        TRY(mount_get_view(item) == VIEW_LAYER ? find_source(store, table, item, notices) : STATUS_OK);
    // Parts come first, since the kernel logs a warning for an upper folder within one that is in use.
    for (mount_entry *item = end; item-- > first + 1;)
        if (mount_get_view(item) == VIEW_LAYER && !layer_is_mounted(item->source))
            TRY(make_layer(store, layout, item, notices));
    for (mount_entry *item = first; item < end; item++) {
        const mount_entry *around = mounts_find_around(table, item);
        if (mount_conceals(item) && around->source)
            choose_mount(store, table, around, item);
    }
    for (size_t i = 0; i < layout.state_files->count; i++) {
        const mount_entry *top = mounts_find(table, layout.state_files->items[i]);
        TRY(top->source && !top->is_locked ? uncover(store, layout, top, layout.state_files->items[i])
                                           : STATUS_OK);
    }
    for (size_t i = 0; i < layout.keys->mask_count; i++)
        TRY(renew_mask(store, table, &layout.keys->masks[i]));
    return STATUS_OK;
}
