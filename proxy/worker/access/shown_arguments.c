#include "proxy/worker/access/shown_arguments.h"

#include "proxy/filter/guard/guard_scanner.h"
#include "proxy/wire/json_text.h"

// Each text is cut, and not only the whole, so that a long one does not push the others out of sight.
enum { TEXT_MAX = 80, SHOWN_MAX = 600 };

// The cut comes after the search, which could not find half of a value.
static void put_text(slice text, const guard *by, buffer *out) {
    CLEANUP(buffer_free) buffer storage = {0};
    slice safe = guard_scanner_conceal(by, slice_head(text, TEXT_MAX + 4 * SECRET_VALUE_MAX), &storage);
    size_t length = size_min(safe.length, TEXT_MAX);
    while (length && length < safe.length && (safe.data[length] & 0xc0) == 0x80)
        length--;
    json_text_quote(slice_head(safe, length), out);
    if (text.length > TEXT_MAX)
        buffer_printf(out, "... (%zu bytes)", text.length);
}

// NOLINTNEXTLINE(misc-no-recursion): the parsers bound the depth
static void put_value(const json_t *value, const guard *by, buffer *out) {
    if (json_is_string(value)) {
        put_text(json_view(value), by, out);
        return;
    }
    if (!json_is_array(value) && !json_is_object(value)) {
        CLEANUP(buffer_free) buffer text = {0}, storage = {0};
        if (json_write(value, &text) == STATUS_OK)
            buffer_put(out, guard_scanner_conceal(by, buffer_view(&text), &storage));
        return;
    }
    buffer_put_byte(out, json_is_array(value) ? '[' : '{');
    void *member = json_object_iter((json_t *)value);
    size_t count = json_array_size(value) + json_object_size(value), done = 0;
    for (; done < count && buffer_length(out) < SHOWN_MAX; done++) {
        buffer_put_text(out, done ? ", " : "");
        if (member) {
            put_text(slice_of(json_object_iter_key(member)), by, out);
            buffer_put_text(out, ": ");
        }
        put_value(member ? json_object_iter_value(member) : json_array_get(value, done), by, out);
        member = member ? json_object_iter_next((json_t *)value, member) : NULL;
    }
    if (done < count)
        buffer_printf(out, "%s... (%zu more)", done ? ", " : "", count - done);
    buffer_put_byte(out, json_is_array(value) ? ']' : '}');
}

void shown_arguments_write(const action_list *actions, const guard *by, buffer *out) {
    const json_t *last = NULL;
    for (size_t i = 0; i < actions->count; i++) {
        const json_t *each = actions->items[i].arguments;
        if (!each || each == last)
            continue;
        buffer_put_text(out, last ? "; " : "");
        if (buffer_length(out) >= SHOWN_MAX) {
            buffer_put_text(out, "... (more calls)");
            return;
        }
        put_value(each, by, out);
        last = each;
    }
}
