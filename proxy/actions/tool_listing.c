#include "proxy/actions/tool_listing.h"

#include "proxy/actions/strict_json.h"

static bool drop_denied(tool_filter filter, json_t *message) {
    json_t *tools = json_object_get(json_object_get(message, "result"), "tools");
    size_t before = json_array_size(tools);
    for (size_t i = before; i-- > 0;)
        if (filter.is_denied(json_member_text(json_array_get(tools, i), "name"), filter.context))
            json_array_remove(tools, i);
    return json_array_size(tools) != before;
}

// False, with nothing appended, if there is nothing to take out.
static bool put_edited(tool_filter filter, slice message, buffer *out) {
    OWNED(json_decref) json_t *parsed = NULL;
    if (slice_find(message, SLICE("\"tools\"")) == SLICE_NOWHERE || strict_json_parse(message, &parsed))
        return false;
    bool has_changed = drop_denied(filter, parsed);
    for (size_t i = 0; i < json_array_size(parsed); i++)
        has_changed |= drop_denied(filter, json_array_get(parsed, i));
    return has_changed && json_write(parsed, out) == STATUS_OK;
}

void tool_listing_edit(tool_filter filter, slice message, buffer *out) {
    if (!put_edited(filter, message, out))
        buffer_put(out, message);
}

// A line ends with CR, LF or both.
static slice take_line(slice *text) {
    size_t length = 0;
    while (length < text->length && text->data[length] != '\r' && text->data[length] != '\n')
        length++;
    slice line = slice_take(text, length);
    slice_skip(text, SLICE("\r"));
    slice_skip(text, SLICE("\n"));
    return line;
}

void tool_listing_edit_event(tool_filter filter, slice event, buffer *out) {
    CLEANUP(buffer_free) buffer data = {0}, edited = {0};
    for (slice rest = event; rest.length;) {
        slice line = take_line(&rest);
        bool is_data = slice_skip(&line, SLICE("data:"));
        buffer_put(is_data ? &data : &edited, line);
        buffer_put_text(is_data ? &data : &edited, line.length ? "\n" : "");
    }
    buffer_put_text(&edited, "data: ");
    if (!put_edited(filter, buffer_view(&data), &edited)) {
        buffer_put(out, event);
        return;
    }
    buffer_put(out, buffer_view(&edited));
    buffer_put_text(out, "\n\n");
}

size_t tool_listing_measure_event(slice text, size_t *scanned) {
    for (size_t at = size_max(*scanned, 1); at < text.length; at++) {
        char before = text.data[at - 1], c = text.data[at];
        if ((before == '\n' && c == '\n') || ((before == '\n' || before == '\r') && c == '\r')) {
            *scanned = 0;
            return at + 1 + (c == '\r' && slice_starts_with(slice_after(text, at + 1), SLICE("\n")));
        }
    }
    *scanned = text.length;
    return 0;
}
