#include "run/review/ledger.h"

#include <openssl/sha.h>

enum { LEDGER_SIZE_MAX = 1 << 30 };

static status read_text(const review *held, buffer *out) {
    tree_path note = review_note(held, "ledger");
    out->ceiling = LEDGER_SIZE_MAX;
    status result = tree_path_read(&note, out);
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}

static status read_known(const review *held, review_changes *found) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(read_text(held, &text));
    unpacker fields = {.rest = buffer_view(&text)};
    while (fields.rest.length && !fields.failed) {
        review_change passed_over, *item = review_changes_get(found, unpack_text(&fields));
        item = item ? item : &passed_over;
        item->has_base = unpack_number(&fields, 1);
        item->conflicts = !item->has_base;
        item->base = file_state_unpack(&fields);
        item->shown = unpack_number(&fields, 1) ? SHOWN_IN_FULL : SHOWN_BY_NAME;
        item->shown_stamp = unpack_number(&fields, 8);
    }
    return fields.failed ? failure(STATUS_INVALID, "%s%s is damaged; move its folder away",
                                   held->store->path.text, review_note(held, "ledger").path.text)
                         : STATUS_OK;
}

status ledger_read(const review *held, review_changes *found) {
    TRY(read_known(held, found));
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        tree_path owners = review_owners(held, item->path);
        if (item->has_base) {
            item->conflicts = item->base.mode != item->before ||
                              (item->before && !file_state_matches(&item->base, &owners));
        } else if (!item->conflicts) {
            item->has_base = !item->is_recent && (!item->before || !file_state_take(&owners, &item->base));
            item->conflicts = !item->has_base;
        }
    }
    return STATUS_OK;
}

status ledger_write(const review *held, const review_changes *found) {
    CLEANUP(buffer_free) buffer before = {0}, text = {.ceiling = LEDGER_SIZE_MAX};
    for (size_t i = 0; i < found->count; i++) {
        const review_change *item = &found->items[i];
        pack_text(&text, item->path);
        pack_number(&text, 1, item->has_base);
        file_state_pack(&item->base, &text);
        pack_number(&text, 1, item->shown);
        pack_number(&text, 8, item->shown_stamp);
    }
    TRY(buffer_status(&text));
    TRY(read_text(held, &before));
    file_path path;
    TRY(file_path_format(&path, "%s%s", held->store->path.text, review_note(held, "ledger").path.text));
    return slice_equal(buffer_view(&before), buffer_view(&text))
               ? STATUS_OK
               : file_replace_exact(path.text, buffer_view(&text), 0600);
}

// A command can write through a mapping and leave the file's times alone. So what was read is known by its
// bytes.
static uint64_t stamp_text(const review_change *item, const sample *text) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!text || !text->is_text ||
        !SHA256((const uint8_t *)buffer_view(&text->bytes).data, buffer_length(&text->bytes), digest))
        return item->stamp;
    return unpack_number(&(unpacker){.rest = slice_bytes(digest, sizeof digest)}, 8) ^ item->after;
}

void ledger_mark_shown(review_change *item, showing how, const sample *text) {
    if (how < item->shown)
        return;
    item->shown = how;
    item->shown_stamp = stamp_text(item, text);
}

static bool is_as_shown(const review *held, const review_change *item) {
    tree_path file = review_commands(held, item->path);
    CLEANUP(sample_free) sample now = {0};
    return item->shown_stamp == item->stamp || (item->shown == SHOWN_IN_FULL && !sample_take(&file, &now) &&
                                                item->shown_stamp == stamp_text(item, &now));
}

const char *ledger_check(const review *held, const review_change *item) {
    return item->conflicts             ? OBSTACLE_CONFLICT
           : item->is_unread           ? "it is too deep, or cannot be read; discard it"
           : item->role == GIT_WATCHED ? NULL
           : !item->shown_stamp        ? OBSTACLE_UNSHOWN
           : !is_as_shown(held, item)  ? OBSTACLE_CHANGED
                                       : NULL;
}
