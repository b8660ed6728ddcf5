#include "run/home/layer.h"

#include "run/mounts/mount_points.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

void layer_close(layer *self) {
    int *folders[] = {&self->files, &self->work, &self->fill, &self->cut, &self->real};
    for (size_t i = 0; i < COUNT(folders); i++)
        descriptor_close(folders[i]);
}

store_key layer_key_of(const char *path, bool is_locked) {
    return store_key_of(tree_path_format(-1, "%s%s", is_locked ? "locked:" : "", path).path.text);
}

status layer_locate(const project_store *store, const char *key, const char *name, file_path *out) {
    return file_path_format(out, "%s/mounts/%s/%s", store->path.text, key, name);
}

bool layer_is_mounted(const char *path) {
    CLEANUP(descriptor_close) int root = file_open_exact("/", O_PATH);
    tree_path where = tree_path_format(root, "%s", path);
    return tree_path_is_mounted(&where);
}

status layer_open_folder(const char *path, int *out) {
    TRY(file_make_folders_exact(path));
    *out = file_open_exact(path, O_RDONLY | O_DIRECTORY);
    return *out < 0 ? failure_errno("cannot open %s", path) : STATUS_OK;
}

status layer_open(const project_store *store, const char *section, const char *key, layer *out) {
    file_path path;
    TRY(layer_locate(store, key, "fill", &path));
    TRY(layer_open_folder(path.text, &out->fill));
    TRY(layer_locate(store, key, "cut", &path));
    TRY(layer_open_folder(path.text, &out->cut));
    tree_path work = tree_path_format(store->folder, "/%s/%s", section, key);
    TRY(tree_path_remove(&work));
    TRY(file_path_format(&path, "%s%s", store->path.text, work.path.text));
    return layer_open_folder(path.text, &out->work);
}

// Without `volatile`, each run would end by waiting for all that anyone has written to the store's file
// system.
status layer_mount(const layer *self, const char *view) {
    CLEANUP(buffer_free) buffer options = {0};
    buffer_printf(&options, "userxattr,volatile,index=off,upperdir=%s,workdir=%s,lowerdir=%s:%s",
                  descriptor_get_path(self->files).text, descriptor_get_path(self->work).text,
                  descriptor_get_path(self->fill).text, descriptor_get_path(self->cut).text);
    if (self->real >= 0)
        buffer_printf(&options, ":%s", descriptor_get_path(self->real).text);
    TRY(file_make_folders_exact(view));
    return mount("stile", view, "overlay", MS_NOSUID | MS_NODEV, buffer_text(&options)) < 0
               ? failure(STATUS_SYSTEM, "overlayfs says \"%s\"", status_error_text(errno))
               : STATUS_OK;
}

tree_path layer_at(int root, const mount_entry *top, const char *path) {
    return tree_path_format(root, "%s", path + strlen(top->path));
}

// `within` is from the top of the layer.
static bool has_whiteout(int cut, const char *within) {
    struct stat about = {0};
    tree_path each = tree_path_format(cut, "%s", within);
    while (each.path.text[1] && !tree_path_examine(&each, &about))
        each.path = file_path_parent(each.path.text);
    return S_ISCHR(about.st_mode);
}

// The overlay shows these folders' modes in place of the owner's, so no umask may change them.
static status make_parents(const layer *self, const tree_path *where) {
    tree_path real = {self->real, where->path};
    mode_t mask = umask(0);
    status result = tree_path_make_parents(where, &real);
    umask(mask);
    return result;
}

// A folder for the whiteout would show where the owner has none, so the first absent folder is cut out
// instead.
status layer_cut(const layer *self, const mount_entry *top, const char *path) {
    file_path first;
    TRY(file_path_format(&first, "%s", path));
    for (file_path above = file_path_parent(path);
         strlen(above.text) > strlen(top->path) && access(above.text, F_OK) < 0;
         above = file_path_parent(above.text))
        first = above;
    tree_path cut = layer_at(self->cut, top, first.text);
    if (has_whiteout(cut.root, cut.path.text))
        return STATUS_OK;
    TRY(make_parents(self, &cut));
    CLEANUP(descriptor_close)
    int folder = file_open_exact_at(cut.root, file_path_parent(cut.path.text).text, O_PATH);
    return mknodat(folder, file_path_name(first.text), S_IFCHR, 0) < 0 ? failure_errno("cannot hide %s", path)
                                                                       : STATUS_OK;
}

status layer_fill(const layer *self, const mount_entry *top, const mount_entry *item) {
    tree_path fill = layer_at(self->fill, top, item->path);
    TRY(make_parents(self, &fill));
    return mount_point_make(&fill, item->kind == PATH_FOLDER, top->path, -1);
}

status layer_supply(const layer *self, const mount_entry *top, const mount_entry *item) {
    tree_path fill = layer_at(self->fill, top, item->path), real = layer_at(self->real, top, item->path);
    TRY(make_parents(self, &fill));
    return item->role == MOUNT_COPY && item->text ? tree_path_write(&fill, slice_of(item->text))
                                                  : tree_path_copy(&real, &fill, COPY_IN_PLACE);
}

bool layer_is_cut(const project_store *store, const char *key, const mount_entry *top, const char *path) {
    file_path folder;
    if (layer_locate(store, key, "cut", &folder))
        return false;
    CLEANUP(descriptor_close) int cut = file_open_exact(folder.text, O_PATH);
    return has_whiteout(cut, path + strlen(top->path));
}
