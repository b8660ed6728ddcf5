#include "run/held/held_store.h"

#include "run/held/held_cache.h"
#include "run/held/held_settings.h"

#include <fcntl.h>
#include <stdio.h>

status held_paths_load(const project_store *store, held_paths *out) {
    CLEANUP(text_list_free) text_list keys = {0};
    TRY(project_store_list(store, "/held", &keys));
    out->items = calloc(keys.count + 1, sizeof *out->items);
    if (!out->items)
        return failure_memory();
    for (size_t i = 0; i < keys.count; i++) {
        held_path *item = &out->items[out->count];
        status result = held_path_load(store, keys.items[i], item);
        if (!result) {
            out->count++;
            continue;
        }
        // A kill may have cut its making or its removal short.
        bool has_copy = held_path_has_note(item, "copy") || held_path_has_note(item, "parked");
        held_path_free(item);
        TRY(has_copy ? result : STATUS_OK);
    }
    return STATUS_OK;
}

status held_paths_visit(const held_paths *self, status (*visit)(const held_path *item)) {
    status first = STATUS_OK;
    char cause[STATUS_MESSAGE_MAX];
    for (size_t i = 0; i < self->count; i++) {
        status result = visit(&self->items[i]);
        if (!first && result && result != STATUS_WAITING) {
            first = result;
            text_format(cause, sizeof cause, "%s", status_message());
        }
    }
    return first ? failure(first, "%s", cause) : STATUS_OK;
}

void held_paths_free(held_paths *self) {
    for (size_t i = 0; i < self->count; i++)
        held_path_free(&self->items[i]);
    free(self->items);
}

status held_store_note_moved(const held_path *item) {
    tree_path note = tree_path_format(item->store->folder, "/moved");
    CLEANUP(descriptor_close) int file = tree_path_open(&note, O_WRONLY | O_CREAT | O_APPEND);
    return file < 0 ? failure_errno("cannot write in %s", item->store->path.text)
                    : descriptor_write_all(file, (slice){item->path, strlen(item->path) + 1});
}

status held_store_take_moved(const project_store *store, text_list *out) {
    tree_path note = tree_path_format(store->folder, "/moved");
    CLEANUP(buffer_free) buffer text = {0};
    status result = tree_path_read(&note, &text);
    TRY(result == STATUS_NOT_FOUND ? STATUS_OK : result);
    for (slice rest = buffer_view(&text); slice_contains(rest, '\0');) {
        slice path = slice_cut(&rest, '\0');
        if (!text_list_has(out, path.data))
            text_list_add(out, path);
    }
    TRY(text_list_status(out));
    return tree_path_remove(&note);
}

// A file that both sides have changed differs from its base for as long as that lasts.
static bool is_news(const held_path *item, uint64_t stamp) {
    tree_path note = held_path_note(item, "seen");
    CLEANUP(buffer_free) buffer seen = {0};
    slice now = slice_bytes(&stamp, sizeof stamp);
    if (stamp && !tree_path_read(&note, &seen) && slice_equal(buffer_view(&seen), now))
        return false;
    (void)!tree_path_write(&note, now); // without which it is only told again
    return true;
}

status held_store_follow(const held_path *item) {
    bool moved = false;
    status result = held_settings_recover(item);
    uint64_t stamp = held_path_stamp(item);
    bool by_setting = !result && held_settings_apply_to(item);
    result = by_setting ? held_settings_follow(item, &moved) : result;
    // Settings that cannot be read are held as any file is.
    if (result != STATUS_WAITING && (by_setting ? result : !result))
        result = held_path_follow(item, &moved);
    char cause[STATUS_MESSAGE_MAX];
    text_format(cause, sizeof cause, "%s", result ? status_message() : "");
    if ((moved || (result && result != STATUS_WAITING)) &&
        (is_news(item, stamp) || held_path_stamp(item) != stamp) && held_path_has_note(item, "open"))
        TRY(held_store_note_moved(item));
    return result ? failure(result, "%s", cause) : STATUS_OK;
}

static status tidy(const held_path *item) {
    TRY(held_path_restore(item));
    status result = held_store_follow(item);
    // Whoever has git's lock may never give it up.
    TRY(result == STATUS_WAITING && held_path_has_note(item, "open") ? held_store_note_moved(item)
                                                                     : STATUS_OK);
    TRY(result == STATUS_WAITING ? STATUS_OK : result);
    bool keeps = false;
    TRY(held_path_has_changes(item, &keeps));
    tree_path open = held_path_note(item, "open"),
              all = tree_path_format(item->store->folder, "/held/%s", item->key.text);
    if (keeps)
        return tree_path_remove(&open);
    // It goes in one step. A base that was left with no copy would read as a removal.
    tree_path gone = tree_path_format(item->store->folder, "/gone");
    TRY(tree_path_remove(&gone));
    if (renameat(all.root, all.path.text + 1, gone.root, gone.path.text + 1) < 0)
        return failure_errno("cannot tidy %s", item->store->path.text);
    return tree_path_remove(&gone);
}

status held_store_tidy(const project_store *store) {
    CLEANUP(descriptor_close) int lock = -1;
    CLEANUP(held_paths_free) held_paths all = {0};
    TRY(project_store_lock(store, LOCK_TO_HOLD, &lock));
    TRY(held_cache_take_out_touched(store));
    TRY(held_cache_close(store));
    TRY(held_paths_load(store, &all));
    return held_paths_visit(&all, tidy);
}
