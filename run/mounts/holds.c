#include "run/mounts/holds.h"

status holds_add(holds *self, const char *path, held_kind kind) {
    slice kept;
    TRY(arena_copy(&self->memory, slice_of(path), &kept));
    hold *items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    if (!items)
        return failure_memory();
    items[self->count++] = (hold){kept.data, kind};
    self->items = items;
    return STATUS_OK;
}

status holds_add_worktree(holds *self, const char *record, const char *marker) {
    file_path real_record, real_marker;
    if (realpath(record, real_record.text) && realpath(marker, real_marker.text)) {
        text_list_add(&self->worktrees, slice_of(real_record.text));
        text_list_add(&self->worktrees, slice_of(real_marker.text));
    }
    return text_list_status(&self->worktrees);
}

bool holds_keep_record(const holds *self, const char *folder) {
    return text_list_has(&self->worktrees, folder);
}

static void settle_worktrees(text_list *pairs, const mounts *table) {
    size_t kept = 0;
    for (size_t i = 0; i < pairs->count; i += 2) {
        if (mount_get_view(mounts_find(table, pairs->items[i + 1])) == VIEW_WRITABLE)
            continue;
        pairs->items[kept++] = pairs->items[i];
        pairs->items[kept++] = pairs->items[i + 1];
    }
    pairs->count = kept;
}

static int compare(const void *first, const void *second) {
    const hold *a = first, *b = second;
    int order = path_compare(a->path, b->path);
    return order ? order : (int)a->kind - (int)b->kind;
}

void holds_settle(holds *self, const mounts *table) {
    if (self->count)
        qsort(self->items, self->count, sizeof *self->items, compare);
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        hold item = self->items[i];
        const mount_entry *around = mounts_find(table, item.path);
        bool is_granted = (around->role != MOUNT_ANCHOR && strcmp(around->path, item.path) == 0) ||
                          text_list_has(&self->granted, item.path);
        if (mount_get_view(around) == VIEW_WRITABLE && !is_granted &&
            !(kept && path_is_within(item.path, self->items[kept - 1].path)))
            self->items[kept++] = item;
    }
    self->count = kept;
    settle_worktrees(&self->worktrees, table);
}

const hold *holds_find(const holds *self, const char *path) {
    for (size_t i = 0; i < self->count; i++)
        if (path_is_within(path, self->items[i].path))
            return &self->items[i];
    return NULL;
}

status holds_list_within(const holds *self, const hold *item, const mounts *table, text_list *skipped,
                         text_list *live) {
    size_t top = strlen(item->path);
    for (size_t i = 0; i < self->live.count; i++)
        if (path_is_within(self->live.items[i], item->path) && self->live.items[i][top])
            text_list_add(live, slice_of(self->live.items[i] + top));
    for (const mount_entry *each = table->items; each < table->items + table->count; each++) {
        bool is_live =
            each->role == MOUNT_WRITE || each->role == MOUNT_WORKSPACE || each->role == MOUNT_SOCKET;
        if ((is_live || mount_conceals(each)) && path_is_within(each->path, item->path))
            text_list_add(is_live ? live : skipped, slice_of(each->path + top));
    }
    text_list_add_all(skipped, live);
    TRY(text_list_status(live));
    return text_list_status(skipped);
}

void holds_free(holds *self) {
    arena_free(&self->memory);
    text_list_free(&self->live);
    text_list_free(&self->granted);
    text_list_free(&self->worktrees);
}
