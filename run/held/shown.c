#include "run/held/shown.h"

#include "base/encoding.h"

#define OUTDATED "1outdated"

// It holds a digit for how the file was shown, its title, and the digest of its bytes.
static tree_path find_note(const held_path *held, const char *within) {
    char name[64];
    text_format(name, sizeof name, "shown/%s", store_key_of(within).text);
    return held_path_note(held, name);
}

// Empty if there is none.
static slice read_note(const held_path *held, const char *within, buffer *out) {
    tree_path note = find_note(held, within);
    return tree_path_read(&note, out) ? SLICE("") : buffer_view(out);
}

static status write_note(const held_path *held, const char *within, buffer *start, slice bytes) {
    tree_path note = find_note(held, within);
    TRY(hex_encode_sha256(bytes, start));
    TRY(tree_path_make_parents(&note, NULL));
    return tree_path_write(&note, buffer_view(start));
}

status shown_record(const held_path *held, const char *within, showing how, shown_file file) {
    CLEANUP(buffer_free) buffer earlier = {0}, text = {0};
    slice found = read_note(held, within, &earlier);
    if (found.length && found.data[0] > (char)('0' + how))
        return STATUS_OK;
    buffer_printf(&text, "%d%.*s", how, SLICE_ARGS(file.title));
    return write_note(held, within, &text, file.bytes);
}

status shown_check(const held_path *held, const char *within, shown_file file) {
    CLEANUP(buffer_free) buffer earlier = {0}, now = {0};
    buffer_put(&now, file.title);
    TRY(hex_encode_sha256(file.bytes, &now));
    slice found = read_note(held, within, &earlier);
    if (slice_equal(slice_after(found, 1), buffer_view(&now)))
        return STATUS_OK;
    return failure(STATUS_REFUSED, "%s",
                   !found.length ? OBSTACLE_UNSHOWN
                   : slice_starts_with(found, SLICE(OUTDATED))
                       ? "you have changed one of the same settings" SEE_IT_AGAIN
                       : OBSTACLE_CHANGED);
}

status shown_follow(const held_path *held, slice before, slice after) {
    CLEANUP(buffer_free) buffer earlier = {0}, digest = {0}, text = {0};
    slice found = read_note(held, "", &earlier);
    TRY(hex_encode_sha256(before, &digest));
    if (!slice_ends_with(found, buffer_view(&digest)))
        return STATUS_OK;
    buffer_put(&text, slice_head(found, found.length - buffer_length(&digest)));
    return write_note(held, "", &text, after);
}

status shown_outdate(const held_path *held) {
    CLEANUP(buffer_free) buffer text = {0};
    buffer_put_text(&text, OUTDATED);
    return write_note(held, "", &text, SLICE(""));
}

status shown_forget(const held_path *held, const char *within) {
    tree_path note = find_note(held, within);
    return tree_path_remove(&note);
}
