#include "run/home/home_contents.h"

#include "base/os/path_walk.h"
#include "run/files/path_lists.h"
#include "run/home/layer.h"

#include <fcntl.h>
#include <sys/xattr.h>

typedef struct survey survey;

struct survey {
    const project_store *store;
    struct timespec since;
    status (*look)(survey *self, const tree_entry *entry, const struct stat *about, const char *path);
    text_list *found;
    uint64_t bytes;
    text_list caches;
    buffer top; // the path that the layer stands for
    file_path user_home;
    tree_path files;
    const mounts *table; // if only the layers of one plan count
};

static void survey_free(survey *self) {
    text_list_free(&self->caches);
    buffer_free(&self->top);
}

static status find_caches(survey *self) {
    path_list listed = path_list_open("cache");
    for (slice written; (written = path_list_next(&listed)).length;) {
        slice start = slice_cut(&written, '/');
        char name[64];
        text_format(name, sizeof name, "%.*s",
                    SLICE_ARGS(slice_is(start, "~") ? SLICE("HOME") : slice_after(start, 1)));
        const char *folder = getenv(name);
        file_path path;
        CLEANUP(path_walk_free) path_walk walk = {0};
        if (folder && *folder == '/' && !file_path_format(&path, "%s/%.*s", folder, SLICE_ARGS(written)) &&
            !path_walk_follow(path.text, &walk))
            text_list_add(&self->caches, slice_of(walk.real.text));
    }
    return text_list_status(&self->caches);
}

static status visit(void *context, const tree_entry *entry) {
    survey *self = context;
    file_path path;
    struct stat about;
    if (file_path_format(&path, "%s%s", buffer_text(&self->top), entry->path) ||
        text_list_has(&self->caches, path.text) ||
        fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) < 0)
        return STATUS_WAITING;
    return self->look(self, entry, &about, path.text);
}

static status read_top(const project_store *store, const char *key, buffer *out) {
    tree_path name = tree_path_format(store->folder, "/layers/%s/path", key);
    buffer_clear(out);
    return tree_path_read(&name, out);
}

static bool is_wanted(survey *self, const char *key) {
    const char *top = buffer_text(&self->top);
    return !self->table || strcmp(layer_key_of(top, mounts_find(self->table, top)->is_locked).text, key) == 0;
}

static status visit_layers(survey *self) {
    CLEANUP(text_list_free) text_list keys = {0};
    TRY(project_store_list(self->store, "/layers", &keys));
    if (!getenv("HOME") || !realpath(getenv("HOME"), self->user_home.text))
        self->user_home = (file_path){"/"};
    for (size_t i = 0; i < keys.count; i++) {
        self->files = tree_path_format(self->store->folder, "/layers/%s/files", keys.items[i]);
        if (!read_top(self->store, keys.items[i], &self->top) && is_wanted(self, keys.items[i]))
            TRY(tree_path_walk(&self->files, visit, self));
    }
    return self->found ? text_list_status(self->found) : STATUS_OK;
}

// The first name under the home folder, passing those that many tools share. In a layer that is no
// dot-folder, the first name under that. Outside the home folder, the layer itself.
static slice find_group(survey *self, const char *path) {
    slice rest = slice_after(slice_of(path), strlen(self->user_home.text) + 1);
    if (!path_is_within(path, self->user_home.text))
        return buffer_view(&self->top);
    if (!slice_starts_with(rest, SLICE(".")))
        rest = slice_after(slice_of(path), buffer_length(&self->top) + 1);
    for (slice name = slice_cut(&rest, '/');; name = slice_cut(&rest, '/'))
        if (!rest.length || !slice_list_has(SLICE(".config,.local,share,state,bin"), name))
            return (slice){path, (size_t)(name.data + name.length - path)};
}

// An empty file may be only a place that stile made to mount on.
static status add_if_written(survey *self, const tree_entry *entry, const struct stat *about,
                             const char *path) {
    file_path group;
    TRY(file_path_format(&group, "%.*s", SLICE_ARGS(find_group(self, path))));
    if (text_list_has(self->found, group.text))
        return STATUS_WAITING;
    bool is_stub = entry->type == DT_REG && !about->st_size && (about->st_mode & ALLPERMS) == 0600;
    if (entry->type != DT_DIR && !is_stub && store_time_is_from(about->st_ctim, self->since))
        text_list_add(self->found, slice_of(group.text));
    return self->found->count < HOME_LISTED_MAX ? STATUS_OK : STATUS_WAITING;
}

status home_contents_list(const project_store *store, struct timespec since, text_list *out) {
    CLEANUP(survey_free) survey self = {store, since, add_if_written, .found = out};
    TRY(find_caches(&self));
    return visit_layers(&self);
}

static status stop_if_changed(void *since, const tree_entry *entry) {
    struct stat about;
    bool is_changed = fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
                      store_time_is_from(about.st_ctim, *(struct timespec *)since);
    return is_changed ? STATUS_REFUSED : STATUS_OK;
}

// A folder that the command removed and made again hides all of the owner's.
static bool is_opaque(const tree_entry *entry) {
    CLEANUP(descriptor_close)
    int folder = openat(entry->folder, entry->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    char value = 0;
    return folder >= 0 && fgetxattr(folder, "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

static status add_if_masking(survey *self, const tree_entry *entry, const struct stat *about,
                             const char *path) {
    (void)about;
    tree_path real = tree_path_format(self->store->host, "%s", path),
              own = tree_path_format(self->store->folder, "%s%s", self->files.path.text, entry->path);
    if (!tree_path_examine(&real, &(struct stat){0}))
        return STATUS_WAITING;
    if (entry->type == DT_DIR && (!*entry->path || !is_opaque(entry)))
        return STATUS_OK;
    if (self->found->count < HOME_LISTED_MAX && !(self->table && mounts_find(self->table, path)->is_locked) &&
        tree_path_walk(&real, stop_if_changed, &self->since) == STATUS_REFUSED &&
        (entry->type == DT_DIR || !tree_path_is_same(&real, &own)))
        text_list_add(self->found, slice_of(path));
    return STATUS_WAITING;
}

status home_contents_list_masked(const project_store *store, const mounts *table, struct timespec since,
                                 text_list *out) {
    CLEANUP(survey_free) survey self = {store, since, add_if_masking, .found = out, .table = table};
    TRY(find_caches(&self));
    return visit_layers(&self);
}

// The private home covers only the dot-folders of the owner's.
static status add_if_covered(survey *self, const tree_entry *entry, const struct stat *about,
                             const char *path) {
    (void)about;
    if (!*entry->path)
        return strcmp(path, self->user_home.text) == 0 ? STATUS_OK : STATUS_WAITING;
    tree_path own = tree_path_format(entry->folder, "/%s", entry->name);
    struct stat real;
    if (entry->name[0] != '.' && lstat(path, &real) == 0 && S_ISDIR(real.st_mode) && entry->type == DT_DIR &&
        store_time_is_from(real.st_ctim, self->since) && !tree_path_is_empty(&own)) {
        file_path kept;
        TRY(file_path_format(&kept, "%s%s%s", self->store->path.text, self->files.path.text, entry->path));
        text_list_add(self->found, slice_of(kept.text));
    }
    return STATUS_WAITING;
}

status home_contents_list_covered(const project_store *store, struct timespec since, text_list *out) {
    CLEANUP(survey_free) survey self = {store, since, add_if_covered, .found = out};
    return visit_layers(&self);
}

static status add_size(survey *self, const tree_entry *entry, const struct stat *about, const char *path) {
    (void)path;
    self->bytes += entry->type == DT_REG ? (uint64_t)about->st_blocks * 512 : 0;
    return STATUS_OK;
}

status home_contents_measure(const project_store *store, uint64_t *bytes) {
    CLEANUP(survey_free) survey self = {store, .look = add_size};
    TRY(visit_layers(&self));
    *bytes = self.bytes;
    return STATUS_OK;
}

status home_contents_remove(const project_store *store, const char *path) {
    CLEANUP(text_list_free) text_list keys = {0};
    CLEANUP(buffer_free) buffer top = {0};
    TRY(project_store_list(store, "/layers", &keys));
    bool found = false;
    for (size_t i = 0; i < keys.count; i++) {
        if (read_top(store, keys.items[i], &top))
            continue;
        bool is_whole = path_is_within(buffer_text(&top), path);
        if (!is_whole && !path_is_within(path, buffer_text(&top)))
            continue;
        tree_path own = tree_path_format(store->folder, "/layers/%s/files%s", keys.items[i],
                                         is_whole ? "" : path + buffer_length(&top));
        found |= tree_path_examine(&own, &(struct stat){0});
        TRY(tree_path_remove(&own));
    }
    return found ? STATUS_OK
                 : failure(STATUS_NOT_FOUND,
                           "the private home has nothing of its own at %s; `stile home` lists what it has",
                           path);
}

status home_contents_remove_all(const project_store *store) {
    TRY(tree_remove(store->folder, "work"));
    return tree_remove(store->folder, "layers");
}
