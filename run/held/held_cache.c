#include "run/held/held_cache.h"

#include "reader/git_settings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

// An entry's `state` is a symbolic link, which one call reads. Its text is the path's kind as a digit, DEEP
// or FLAT, the stamp of the real version and that of the copy, and the path.
enum { DEEP = 'd', FLAT = 'f', STAMP_DIGITS = 16, PATH_OFFSET = 2 + 2 * STAMP_DIGITS };
enum { PAUSE_MICROSECONDS = 500 };

#define OPEN_KEYS "/cached-open"

static tree_path locate(const project_store *store, const char *key, const char *within) {
    return tree_path_format(store->folder, HELD_CACHE_FOLDER "/%s%s", key, within);
}

tree_path held_cache_get_copy(const held_path *item) {
    return locate(item->store, item->key.text, "/copy");
}

bool held_cache_suits(const held_path *item) {
    return !item->skipped.count &&
           (item->kind != HELD_FILES || strcmp(file_path_name(item->path), "hooks") == 0);
}

// Times in whole seconds could hide a write.
static status add_stamp(void *sum, const tree_entry *entry) {
    struct stat about;
    if (entry->type == DT_UNKNOWN || fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) < 0 ||
        !about.st_ctim.tv_nsec)
        return STATUS_REFUSED;
    *(uint64_t *)sum += file_stamp_of(&about);
    return STATUS_OK;
}

// 0 if it has none. The time of a folder is enough where nothing in it is held.
static uint64_t stamp_of(const tree_path *top, bool is_deep) {
    uint64_t sum = 0;
    struct stat about;
    if (is_deep)
        return tree_path_walk(top, add_stamp, &sum) ? 0 : sum;
    return tree_path_examine(top, &about) && about.st_ctim.tv_nsec ? file_stamp_of(&about) : 0;
}

static bool describe(char kind, char depth, uint64_t real, uint64_t copy, const char *path, file_path *out) {
    return real && copy &&
           !file_path_format(out, "%c%c%016" PRIx64 "%016" PRIx64 "%s", kind, depth, real, copy, path);
}

static char digit_of(held_kind kind) {
    return (char)('0' + kind);
}

static bool is_untouched(const project_store *store, const char *key, file_path *state) {
    ssize_t length = readlinkat(store->folder, locate(store, key, "/state").path.text + 1, state->text,
                                sizeof state->text - 1);
    if (length <= PATH_OFFSET)
        return false;
    state->text[length] = '\0';
    const char *path = state->text + PATH_OFFSET;
    tree_path real = tree_path_format(store->host, "%s", path), copy = locate(store, key, "/copy");
    bool is_deep = state->text[1] == DEEP;
    file_path now;
    return describe(state->text[0], state->text[1], stamp_of(&real, is_deep), stamp_of(&copy, is_deep), path,
                    &now) &&
           strcmp(now.text, state->text) == 0;
}

bool held_cache_is_current(const held_path *item) {
    file_path state;
    return is_untouched(item->store, item->key.text, &state) && state.text[0] == digit_of(item->kind);
}

// Its copy would outlast its removal from the real file.
static bool may_have_login(const tree_path *settings) {
    CLEANUP(buffer_free) buffer text = {0};
    return tree_path_read(settings, &text) || git_settings_may_have_login(buffer_view(&text));
}

// The real version is stamped before it is read, so that a change in between shows.
bool held_cache_add(held_path *item) {
    tree_path real = held_path_at(item, VERSION_REAL, ""), copy = held_path_at(item, VERSION_COPY, ""),
              entry = locate(item->store, item->key.text, "");
    uint64_t top = stamp_of(&real, false), all = top ? stamp_of(&real, true) : 0;
    if (!all || (tree_path_is_leaf(&real) && may_have_login(&real)) || held_path_save(item) ||
        held_path_follow(item, &(bool){false}))
        return false;
    bool is_deep = !tree_path_is_empty(&copy);
    file_path state;
    tree_path note = held_path_note(item, "state");
    return describe(digit_of(item->kind), is_deep ? DEEP : FLAT, is_deep ? all : top,
                    stamp_of(&copy, is_deep), item->path, &state) &&
           symlinkat(state.text, note.root, note.path.text + 1) == 0 &&
           !tree_path_make_parents(&entry, NULL) &&
           renameat(note.root, file_path_parent(note.path.text).text + 1, entry.root, entry.path.text + 1) ==
               0;
}

// A clock that is set back ends the wait too.
void held_cache_await_tick(struct timespec moment) {
    for (struct timespec now;
         now = store_time_now(), now.tv_sec == moment.tv_sec && now.tv_nsec == moment.tv_nsec;)
        usleep(PAUSE_MICROSECONDS);
}

static status find_open(const project_store *store, slice keys, bool *out) {
    tree_path note = tree_path_format(store->folder, OPEN_KEYS);
    CLEANUP(buffer_free) buffer all = {0};
    status result = tree_path_read(&note, &all);
    *out = slice_find(buffer_view(&all), keys) != SLICE_NOWHERE;
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}

status held_cache_open(const project_store *store, slice keys) {
    bool is_noted = false;
    TRY(keys.length ? find_open(store, keys, &is_noted) : STATUS_OK);
    if (is_noted)
        return STATUS_OK;
    tree_path note = tree_path_format(store->folder, OPEN_KEYS);
    CLEANUP(descriptor_close) int file = tree_path_open(&note, O_WRONLY | O_CREAT | O_APPEND);
    return file < 0 ? failure_errno("cannot write in %s", store->path.text)
                    : descriptor_write_all(file, keys);
}

status held_cache_close(const project_store *store) {
    return tree_remove(store->folder, &OPEN_KEYS[1]);
}

status held_cache_take_out(const project_store *store, const char *key) {
    tree_path entry = locate(store, key, ""), place = tree_path_format(store->folder, "/held/%s", key),
              open = locate(store, key, "/open");
    if (!tree_path_examine(&entry, &(struct stat){0}))
        return STATUS_OK;
    bool is_open = false;
    TRY(find_open(store, slice_of(key), &is_open));
    TRY(is_open ? tree_path_write(&open, SLICE("")) : STATUS_OK);
    TRY(tree_path_make_parents(&place, NULL));
    if (renameat(entry.root, entry.path.text + 1, place.root, place.path.text + 1) == 0)
        return STATUS_OK;
    // A release that knows no cache may have held the path since.
    return errno == ENOTEMPTY || errno == EEXIST ? tree_path_remove(&entry)
                                                 : failure_errno("cannot write in %s", store->path.text);
}

typedef struct {
    tree_path copy, base;
} versions;

static status compare_with_base(void *context, const tree_entry *entry) {
    const versions *top = context;
    tree_path copy = tree_path_format(top->copy.root, "%s%s", top->copy.path.text, entry->path),
              base = tree_path_format(top->base.root, "%s%s", top->base.path.text, entry->path);
    return entry->type != DT_REG || tree_path_is_same(&copy, &base) ? STATUS_OK : STATUS_REFUSED;
}

// Stamps are not enough for what the command could write: on tmpfs, a write to a mapping changes no time.
static bool is_as_copied(const project_store *store, const char *key) {
    file_path state;
    versions top = {locate(store, key, "/copy"), locate(store, key, "/base")};
    return is_untouched(store, key, &state) && !tree_path_walk(&top.copy, compare_with_base, &top);
}

status held_cache_take_out_touched(const project_store *store) {
    if (faccessat(store->folder, &OPEN_KEYS[1], F_OK, 0) < 0 && errno == ENOENT)
        return STATUS_OK;
    CLEANUP(text_list_free) text_list keys = {0};
    TRY(project_store_list(store, HELD_CACHE_FOLDER, &keys));
    for (size_t i = 0; i < keys.count; i++)
        TRY(is_as_copied(store, keys.items[i]) ? STATUS_OK : held_cache_take_out(store, keys.items[i]));
    return STATUS_OK;
}
