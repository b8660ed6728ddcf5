#include "run/review/ledger.h"

#include <openssl/sha.h>

enum { LEDGER_SIZE_MAX = 1 << 30 };
enum { HAS_BASE = 1, IS_A_FOLDER = 2 };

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
        item->is_known = true;
        uint64_t flags = unpack_number(&fields, 1);
        item->has_base = flags & HAS_BASE;
        item->was_a_folder = flags & IS_A_FOLDER;
        item->conflicts = !item->has_base;
        item->base = file_state_unpack(&fields);
        item->shown = unpack_number(&fields, 1) ? SHOWN_IN_FULL : SHOWN_BY_NAME;
        item->shown_stamp = unpack_number(&fields, 8);
        item->entries = unpack_number(&fields, 8);
    }
    return fields.failed ? failure(STATUS_INVALID, "%s%s is damaged; move its folder away",
                                   held->store->path.text, review_note(held, "ledger").path.text)
                         : STATUS_OK;
}

static status take_owners(const review *held, const review_change *item, file_state *out) {
    tree_path owners = review_owners(held, item->path);
    *out = item->packed;
    return item->before ? file_state_take(&owners, out) : STATUS_OK;
}

static bool has_left_base(const review *held, const review_change *item) {
    tree_path owners = review_owners(held, item->path);
    file_state now;
    if (item->is_ref)
        return take_owners(held, item, &now) || !file_state_has_content_of(&item->base, &now);
    return item->base.mode != item->before || (item->before && !file_state_matches(&item->base, &owners));
}

// Whatever its age, a file that turns up in a folder which the command had already removed is the owner's
// doing.
static bool has_turned_up(const review_changes *found, const review_change *item) {
    const review_change *above =
        item->before ? review_changes_get(found, file_path_parent(item->path).text) : NULL;
    return above && !S_ISDIR(above->after) && (above->is_known ? !above->was_a_folder : above->conflicts);
}

status ledger_read(const review *held, review_changes *found) {
    TRY(read_known(held, found));
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        if (item->has_base) {
            item->conflicts = has_left_base(held, item);
        } else if (!item->is_known) {
            item->has_base =
                !item->is_recent && !has_turned_up(found, item) && !take_owners(held, item, &item->base);
            item->conflicts = !item->has_base;
        }
    }
    return STATUS_OK;
}

static void pack_change(const review_change *item, buffer *out) {
    pack_text(out, item->path);
    pack_number(out, 1, (item->has_base ? HAS_BASE : 0) | (S_ISDIR(item->after) ? IS_A_FOLDER : 0));
    file_state_pack(&item->base, out);
    pack_number(out, 1, item->shown);
    pack_number(out, 8, item->shown_stamp);
    pack_number(out, 8, item->entries);
}

// A folder that the command has only worked in has the mode that the owner's had. If the owner's changes,
// that must not be taken for the command's doing.
status ledger_write(const review *held, const review_changes *found) {
    CLEANUP(buffer_free) buffer before = {0}, text = {.ceiling = LEDGER_SIZE_MAX};
    for (size_t i = 0; i < found->count; i++)
        pack_change(&found->items[i], &text);
    for (size_t i = 0; i < found->folders.count; i++) {
        tree_path folder = review_commands(held, found->folders.items[i]);
        review_change unchanged = {folder.path.text, .after = S_IFDIR, .has_base = true};
        TRY(file_state_take(&folder, &unchanged.base));
        pack_change(&unchanged, &text);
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

bool ledger_is_outdated(const review *held, const review_change *item) {
    tree_path file = review_commands(held, item->path);
    CLEANUP(sample_free) sample now = {0};
    return item->shown_stamp != item->stamp && (item->shown != SHOWN_IN_FULL || sample_take(&file, &now) ||
                                                item->shown_stamp != stamp_text(item, &now));
}

const char *ledger_check(const review *held, const review_change *item) {
    return item->conflicts                  ? OBSTACLE_CONFLICT
           : item->is_unread                ? "it is too deep, or cannot be read; discard it"
           : item->role == GIT_WATCHED      ? NULL
           : !item->shown_stamp             ? OBSTACLE_UNSHOWN
           : ledger_is_outdated(held, item) ? OBSTACLE_CHANGED
                                            : NULL;
}
