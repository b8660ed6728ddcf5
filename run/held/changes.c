#include "run/held/changes.h"

#include "run/held/held_cache.h"
#include "run/held/sample.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

const char *change_kind_name(change_kind kind) {
    return kind == CHANGE_ADDED ? "added" : kind == CHANGE_CHANGED ? "changed" : "removed";
}

static status add_change(changes *self, const held_path *held, const char *within) {
    tree_path base = held_path_at(held, VERSION_BASE, within),
              copy = held_path_at(held, VERSION_COPY, within),
              real = held_path_at(held, VERSION_REAL, within);
    slice path;
    TRY(arena_copy(&self->memory, slice_of(real.path.text), &path));
    change *items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    if (!items)
        return failure_memory();
    change_kind kind = !tree_path_is_leaf(&base)  ? CHANGE_ADDED
                       : tree_path_is_leaf(&copy) ? CHANGE_CHANGED
                                                  : CHANGE_REMOVED;
    items[self->count++] =
        (change){held, path.data + strlen(held->path), path.data, kind, held_path_is_stale(held, within)};
    self->items = items;
    return STATUS_OK;
}

static int compare(const void *first, const void *second) {
    return strcmp(((const change *)first)->path, ((const change *)second)->path);
}

status changes_load(const project_store *store, changes *out) {
    TRY(project_store_lock(store, LOCK_TO_HOLD, &out->lock));
    TRY(held_cache_take_out_touched(store));
    TRY(held_paths_load(store, &out->held));
    TRY(held_paths_visit(&out->held, held_store_follow));
    for (const held_path *held = out->held.items; held < out->held.items + out->held.count; held++) {
        CLEANUP(text_list_free) text_list paths = {0};
        TRY(held_path_list(held, VERSION_BASE, VERSION_COPY, &paths));
        for (size_t i = 0; i < paths.count; i++)
            TRY(held_path_is_changed(held, paths.items[i]) ? add_change(out, held, paths.items[i])
                                                           : STATUS_OK);
    }
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare);
    return STATUS_OK;
}

void changes_free(changes *self) {
    held_paths_free(&self->held);
    arena_free(&self->memory);
    descriptor_close(&self->lock);
    *self = CHANGES_NONE;
}

static shown_file sample_view(const sample *self) {
    return (shown_file){buffer_view(&self->title), buffer_view(&self->bytes)};
}

static status describe(const change *self, const sample *after, buffer *out) {
    CLEANUP(sample_free) sample before = {0};
    tree_path base = held_path_at(self->held, VERSION_BASE, self->within);
    TRY(sample_take(&base, &before));
    return sample_describe(NULL, &before, after, out);
}

status change_show(const change *self, showing how, buffer *out) {
    tree_path copy = held_path_at(self->held, VERSION_COPY, self->within);
    CLEANUP(sample_free) sample after = {0};
    TRY(sample_take(&copy, &after));
    TRY(out ? describe(self, &after, out) : STATUS_OK);
    return shown_record(self->held, self->within, how, sample_view(&after));
}

static status check_shown(const change *self, const tree_path *staged) {
    CLEANUP(sample_free) sample after = {0};
    TRY(sample_take(staged, &after));
    return shown_check(self->held, self->within, sample_view(&after));
}

// Removes each folder above the file that the command has removed too, if nothing else is in it.
static status remove_emptied(const change *self) {
    file_path within;
    TRY(file_path_format(&within, "%s", self->within));
    for (char *slash; (slash = strrchr(within.text, '/'));) {
        *slash = '\0';
        tree_path copy = held_path_at(self->held, VERSION_COPY, within.text),
                  real = held_path_at(self->held, VERSION_REAL, within.text),
                  base = held_path_at(self->held, VERSION_BASE, within.text);
        struct stat about;
        if (tree_path_examine(&copy, &about) && S_ISDIR(about.st_mode))
            break;
        tree_path nothing = held_path_note(self->held, "nothing");
        TRY(tree_path_copy(&nothing, &real, COPY_ATOMICALLY));
        TRY(tree_path_copy(&nothing, &base, COPY_ATOMICALLY));
    }
    return STATUS_OK;
}

// The real file changes first. If a kill comes before the base does, the two will be found to agree with the
// copy.
static status install(const change *self, const tree_path *staged) {
    tree_path real = held_path_at(self->held, VERSION_REAL, self->within),
              base = held_path_at(self->held, VERSION_BASE, self->within);
    tree_path parked = held_path_note(self->held, "parked");
    TRY(tree_path_copy(staged, &real, COPY_ATOMICALLY));
    TRY(tree_path_remove(&parked));
    TRY(tree_path_remove(&base));
    if (self->kind != CHANGE_REMOVED) {
        TRY(tree_path_make_parents(&base, NULL));
        CLEANUP(descriptor_close)
        int folder = file_open_exact_at(base.root, file_path_parent(base.path.text).text, O_PATH);
        if (renameat(staged->root, staged->path.text + 1, folder, file_path_name(base.path.text)) < 0)
            return failure_errno("cannot write in %s", self->held->store->path.text);
    }
    TRY(shown_forget(self->held, self->within));
    return self->kind == CHANGE_REMOVED ? remove_emptied(self) : STATUS_OK;
}

status change_check(const change *self) {
    tree_path copy = held_path_at(self->held, VERSION_COPY, self->within);
    return self->conflicts ? failure(STATUS_REFUSED, OBSTACLE_CONFLICT) : check_shown(self, &copy);
}

// A running command can change its copy at any moment, so what is checked and installed is a copy of that.
status change_apply(const change *self) {
    if (held_path_is_stale(self->held, self->within))
        return failure(STATUS_REFUSED, OBSTACLE_CONFLICT);
    tree_path copy = held_path_at(self->held, VERSION_COPY, self->within),
              staged = held_path_note(self->held, "staged");
    TRY(tree_path_remove(&staged));
    status result = self->kind == CHANGE_REMOVED ? STATUS_OK : tree_path_copy(&copy, &staged, COPY_IN_PLACE);
    result = result ? result
             : self->kind == CHANGE_REMOVED || tree_path_is_leaf(&staged)
                 ? check_shown(self, &staged)
                 : failure(STATUS_REFUSED, "the command has just removed it");
    result = result ? result : install(self, &staged);
    TRY(tree_path_remove(&staged));
    return result;
}

status change_discard(const change *self) {
    tree_path copy = held_path_at(self->held, VERSION_COPY, self->within),
              base = held_path_at(self->held, VERSION_BASE, self->within);
    TRY(shown_forget(self->held, self->within));
    if (self->kind != CHANGE_CHANGED)
        TRY(tree_path_remove(&copy));
    TRY(tree_path_copy(&base, &copy, COPY_IN_PLACE));
    status result = self->conflicts ? held_store_follow(self->held) : STATUS_OK;
    return result == STATUS_WAITING ? STATUS_OK : result;
}
