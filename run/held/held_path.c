#include "run/held/held_path.h"

#include "base/os/path_walk.h"
#include "base/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

// The sticky bit is useless where only the owner can write, so nothing but a placeholder has these.
enum { FOLDER_MARK = S_ISVTX | 0700, FILE_MARK = S_ISVTX | 0600 };

tree_path held_path_note(const held_path *self, const char *name) {
    return tree_path_format(self->store->folder, "/held/%s/%s", self->key.text, name);
}

bool held_path_has_note(const held_path *self, const char *name) {
    tree_path note = held_path_note(self, name);
    return tree_path_examine(&note, &(struct stat){0});
}

tree_path held_path_at(const held_path *self, held_version version, const char *within) {
    if (version == VERSION_REAL)
        return tree_path_format(self->store->host, "%s%s", self->path, within);
    return tree_path_format(self->store->folder, "/held/%s/%s%s", self->key.text,
                            version == VERSION_COPY ? "copy" : "base", within);
}

status held_path_load(const project_store *store, const char *key, held_path *out) {
    *out = (held_path){.store = store};
    text_format(out->key.text, sizeof out->key.text, "%s", key);
    tree_path about = held_path_note(out, "about");
    CLEANUP(buffer_free) buffer text = {0};
    TRY(tree_path_read(&about, &text));
    unpacker fields = {.rest = buffer_view(&text)};
    out->kind = (held_kind)unpack_number(&fields, 1);
    out->path = text_copy(unpack_slice(&fields));
    while (fields.rest.length && !fields.failed)
        text_list_add(&out->skipped, unpack_slice(&fields));
    if (fields.failed || !out->path || out->kind >= HELD_KINDS ||
        strcmp(store_key_of(out->path).text, key) != 0)
        return failure(STATUS_INVALID, "%s%s is damaged; move its folder away", store->path.text,
                       about.path.text);
    return text_list_status(&out->skipped);
}

// What was skipped may have left an empty mount point in the copy. While another run may be hiding it, it
// stays skipped.
static status carry_over(held_path *self, const held_path *before) {
    for (size_t i = 0; i < before->skipped.count; i++) {
        const char *within = before->skipped.items[i];
        tree_path stub = held_path_at(self, VERSION_COPY, within);
        if (text_list_has(&self->skipped, within))
            continue;
        if (held_path_has_note(self, "open"))
            text_list_add(&self->skipped, slice_of(within));
        else
            TRY(tree_path_remove(&stub));
    }
    for (size_t i = 0; i < self->skipped.count; i++) {
        tree_path copy = held_path_at(self, VERSION_COPY, self->skipped.items[i]),
                  base = held_path_at(self, VERSION_BASE, self->skipped.items[i]);
        if (text_list_has(&before->skipped, self->skipped.items[i]))
            continue;
        TRY(tree_path_remove(&copy));
        TRY(tree_path_remove(&base));
    }
    return text_list_status(&self->skipped);
}

status held_path_init(const project_store *store, const char *path, held_kind kind, const text_list *skipped,
                      held_path *out) {
    *out = (held_path){store, store_key_of(path), text_copy(slice_of(path)), .kind = kind};
    text_list_add_all(&out->skipped, skipped);
    return out->path ? text_list_status(&out->skipped) : failure_memory();
}

status held_path_save(held_path *self) {
    CLEANUP(held_path_free) held_path before = {0};
    TRY(held_path_load(self->store, self->key.text, &before) ? STATUS_OK : carry_over(self, &before));
    CLEANUP(buffer_free) buffer text = {0};
    pack_number(&text, 1, self->kind);
    pack_slice(&text, slice_of(self->path));
    for (size_t i = 0; i < self->skipped.count; i++)
        pack_slice(&text, slice_of(self->skipped.items[i]));
    TRY(buffer_status(&text));
    tree_path about = held_path_note(self, "about");
    TRY(tree_path_make_parents(&about, NULL));
    return tree_path_write(&about, buffer_view(&text));
}

void held_path_free(held_path *self) {
    free(TAKE(self->path));
    text_list_free(&self->skipped);
}

static bool is_skipped(const held_path *self, const char *within) {
    for (size_t i = 0; i < self->skipped.count; i++)
        if (path_is_within(within, self->skipped.items[i]))
            return true;
    return self->kind == HELD_MODULE_HOOKS && slice_ends_with(slice_of(within), SLICE(".sample"));
}

static bool is_placeholder(const struct stat *about) {
    return about->st_mode == (S_IFDIR | FOLDER_MARK) ||
           (about->st_mode == (S_IFREG | FILE_MARK) && !about->st_size);
}

static bool is_copied(const struct stat *about) {
    return S_ISREG(about->st_mode) || S_ISLNK(about->st_mode) || S_ISDIR(about->st_mode);
}

typedef struct {
    const held_path *held;
    bool is_real;
    text_list *paths;
    uint64_t stamp;
} listing;

// What is neither a file, a link nor a folder is never copied. Nor is a folder that is too deep to list.
static status add_path(void *context, const tree_entry *entry) {
    listing *self = context;
    if (is_skipped(self->held, entry->path))
        return STATUS_WAITING;
    struct stat about;
    bool exists = self->is_real ? fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) == 0
                                : tree_entry_unlock(entry, &about);
    if (!exists || (entry->type != DT_REG && entry->type != DT_LNK && entry->type != DT_DIR))
        return STATUS_OK;
    self->stamp += file_stamp_of(&about);
    if (self->paths)
        text_list_add(self->paths, slice_of(entry->path));
    return STATUS_OK;
}

uint64_t held_path_stamp(const held_path *self) {
    listing found = {self, .is_real = true};
    tree_path real = held_path_at(self, VERSION_REAL, "");
    return tree_path_walk(&real, add_path, &found) ? 0 : found.stamp;
}

status held_path_list(const held_path *self, held_version one, held_version other, text_list *out) {
    const held_version versions[] = {one, other};
    for (size_t i = 0; i < COUNT(versions); i++) {
        tree_path top = held_path_at(self, versions[i], "");
        TRY(tree_path_walk(&top, add_path, &(listing){self, versions[i] == VERSION_REAL, out, 0}));
    }
    TRY(text_list_status(out));
    text_list_sort(out);
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++)
        if (!kept || strcmp(out->items[kept - 1], out->items[i]) != 0)
            out->items[kept++] = out->items[i];
    out->count = kept;
    return STATUS_OK;
}

tree_path held_path_find_owners(const held_path *self, const char *within) {
    tree_path real = held_path_at(self, VERSION_REAL, within);
    struct stat about;
    tree_path_examine(&real, &about);
    bool is_absent = !is_copied(&about) || (S_ISREG(about.st_mode) && is_placeholder(&about));
    return is_absent && !*within ? held_path_note(self, "parked") : real;
}

bool held_path_is_changed(const held_path *self, const char *within) {
    tree_path base = held_path_at(self, VERSION_BASE, within),
              copy = held_path_at(self, VERSION_COPY, within);
    return (tree_path_is_leaf(&base) || tree_path_is_leaf(&copy)) && !tree_path_is_same(&base, &copy);
}

status held_path_has_changes(const held_path *self, bool *out) {
    CLEANUP(text_list_free) text_list paths = {0};
    TRY(held_path_list(self, VERSION_BASE, VERSION_COPY, &paths));
    for (size_t i = 0; i < paths.count && !*out; i++)
        *out = held_path_is_changed(self, paths.items[i]);
    return STATUS_OK;
}

bool held_path_is_stale(const held_path *self, const char *within) {
    tree_path real = held_path_find_owners(self, within), base = held_path_at(self, VERSION_BASE, within);
    return !tree_path_is_same(&real, &base);
}

static status follow_one(const held_path *self, const char *within, bool is_removal, bool *moved) {
    tree_path real = held_path_find_owners(self, within), base = held_path_at(self, VERSION_BASE, within),
              copy = held_path_at(self, VERSION_COPY, within);
    struct stat now, before;
    bool exists = tree_path_examine(&real, &now);
    tree_path_examine(&base, &before);
    if (exists == is_removal || tree_path_is_same(&real, &base))
        return STATUS_OK;
    bool agrees = tree_path_is_same(&real, &copy);
    *moved |= !S_ISDIR(exists ? now.st_mode : before.st_mode);
    if (!agrees && !tree_path_is_same(&copy, &base))
        return STATUS_OK;
    // The command may have put a file or a link where the folder above should be, and that is a conflict too.
    if (!agrees && tree_path_copy(&real, &copy, COPY_IN_PLACE))
        return errno == ENOSPC || errno == EDQUOT ? STATUS_SYSTEM : STATUS_OK;
    return tree_path_copy(&real, &base, COPY_IN_PLACE);
}

status held_path_follow(const held_path *self, bool *moved) {
    CLEANUP(text_list_free) text_list paths = {0};
    TRY(held_path_list(self, VERSION_REAL, VERSION_BASE, &paths));
    for (size_t i = paths.count; i--;)
        TRY(follow_one(self, paths.items[i], true, moved));
    for (size_t i = 0; i < paths.count; i++)
        TRY(follow_one(self, paths.items[i], false, moved));
    return STATUS_OK;
}

// If the owner has made a new file meanwhile, it has replaced the parked one.
static status unpark(const held_path *self) {
    tree_path real = held_path_at(self, VERSION_REAL, ""), parked = held_path_note(self, "parked");
    if (!tree_path_examine(&parked, &(struct stat){0}))
        return STATUS_OK;
    struct stat about;
    tree_path_examine(&real, &about);
    return is_copied(&about) ? tree_path_remove(&parked) : tree_path_move(&parked, &real);
}

status held_path_make_mountable(const held_path *self) {
    TRY(unpark(self));
    tree_path real = held_path_at(self, VERSION_REAL, ""), copy = held_path_at(self, VERSION_COPY, "");
    struct stat about;
    if (tree_path_examine(&real, &about))
        return STATUS_OK;
    TRY(tree_path_make_parents(&real, NULL));
    tree_path_examine(&copy, &about);
    CLEANUP(descriptor_close)
    int folder = file_open_exact_at(real.root, file_path_parent(self->path).text, O_PATH);
    const char *name = file_path_name(self->path);
    if ((S_ISDIR(about.st_mode) ? mkdirat(folder, name, FOLDER_MARK)
                                : mknodat(folder, name, S_IFREG | FILE_MARK, 0)) < 0 &&
        errno != EEXIST)
        return failure_errno("cannot make %s", self->path);
    return STATUS_OK;
}

// One that the owner has put something in becomes an ordinary file or folder.
static status remove_placeholder(const held_path *self) {
    tree_path real = held_path_at(self, VERSION_REAL, "");
    CLEANUP(descriptor_close) int file = tree_path_open(&real, O_PATH);
    CLEANUP(descriptor_close)
    int folder = file_open_exact_at(real.root, file_path_parent(self->path).text, O_PATH);
    struct stat about;
    if (file < 0 || fstat(file, &about) < 0 ||
        (about.st_mode & ALLPERMS) != (S_ISDIR(about.st_mode) ? FOLDER_MARK : FILE_MARK))
        return STATUS_OK;
    if (is_placeholder(&about) &&
        unlinkat(folder, file_path_name(self->path), S_ISDIR(about.st_mode) ? AT_REMOVEDIR : 0) == 0)
        return STATUS_OK;
    return chmod(descriptor_get_path(file).text, S_ISDIR(about.st_mode) ? 0755 : 0644) < 0
               ? failure_errno("cannot change %s", self->path)
               : STATUS_OK;
}

bool held_path_is_only_a_placeholder(const held_path *self) {
    tree_path real = held_path_at(self, VERSION_REAL, "");
    struct stat about;
    return tree_path_examine(&real, &about) && is_placeholder(&about) && tree_path_is_empty(&real);
}

status held_path_park(const held_path *self) {
    TRY(remove_placeholder(self));
    tree_path real = held_path_at(self, VERSION_REAL, ""), parked = held_path_note(self, "parked");
    struct stat about;
    if (!tree_path_examine(&real, &about) || !S_ISREG(about.st_mode))
        return STATUS_OK;
    return tree_path_move(&real, &parked);
}

status held_path_restore(const held_path *self) {
    TRY(remove_placeholder(self));
    return unpark(self);
}
