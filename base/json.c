#include "base/json.h"

#include "base/utf8.h"

#include <malloc.h>

static void wipe_and_free(void *memory) {
    if (memory)
        explicit_bzero(memory, malloc_usable_size(memory));
    free(memory);
}

void json_wipe_on_free(void) {
    json_set_alloc_funcs(malloc, wipe_and_free);
}

json_t *json_from_slice(slice text) {
    CLEANUP(buffer_free) buffer valid = {0};
    while (text.length) {
        slice before = text;
        bool invalid = utf8_take(&text) == UTF8_INVALID;
        buffer_put(&valid, invalid ? SLICE("\xef\xbf\xbd") : slice_head(before, before.length - text.length));
    }
    return valid.failed ? NULL : json_stringn(buffer_view(&valid).data, buffer_length(&valid));
}

json_t *json_from_time(milliseconds time) {
    CLEANUP(buffer_free) buffer text = {0};
    clock_format_time(time, false, &text);
    return time ? json_from_slice(buffer_view(&text)) : json_null();
}

slice json_view(const json_t *value) {
    return json_is_string(value) ? (slice){json_string_value(value), json_string_length(value)} : SLICE("");
}

status json_parse(slice text, json_t **out) {
    json_error_t error;
    *out =
        json_loadb(text.data ? text.data : "", text.length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (*out)
        return STATUS_OK;
    if (json_error_code(&error) == json_error_out_of_memory)
        return failure_memory();
    return failure(STATUS_INVALID, "not valid JSON at line %d, column %d", error.line, error.column);
}

// jansson leaves DEL as it is, and a terminal must get no control character.
static int append(const char *data, size_t length, void *out) {
    for (slice rest = {data, length}; rest.length;) {
        buffer_put(out, slice_take(&rest, slice_find_byte(rest, 0x7f)));
        if (slice_take(&rest, 1).length)
            buffer_put_text(out, "\\u007F");
    }
    return 0;
}

status json_write(const json_t *value, buffer *out) {
    if (!value ||
        json_dump_callback(value, append, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY) < 0)
        return failure_memory();
    return buffer_status(out);
}

json_t *json_from_text(const char *text) {
    return text ? json_from_slice(slice_of(text)) : json_null();
}

slice json_member_text(const json_t *object, const char *name) {
    return json_view(json_object_get(object, name));
}

long long json_member_number(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

// The name as C text. NULL, which jansson then refuses, if it holds a NUL.
static const char *name_as_text(slice name, buffer *room) {
    buffer_put(room, name);
    const char *text = buffer_text(room);
    return strlen(text) == name.length ? text : NULL;
}

json_t *json_member_get(const json_t *object, slice name) {
    CLEANUP(buffer_free) buffer room = {0};
    return json_object_get(object, name_as_text(name, &room));
}

void json_member_remove(json_t *object, slice name) {
    CLEANUP(buffer_free) buffer room = {0};
    json_object_del(object, name_as_text(name, &room));
}

bool json_member_set(json_t *object, slice name, json_t *value) {
    CLEANUP(buffer_free) buffer room = {0};
    return json_object_set_new(object, name_as_text(name, &room), value) == 0;
}

bool json_member_set_raw(json_t *object, slice name, json_t *value) {
    CLEANUP(buffer_free) buffer room = {0};
    return json_object_set_new_nocheck(object, name_as_text(name, &room), value) == 0;
}
