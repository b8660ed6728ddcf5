#include "proxy/wire/message.h"

#include "base/ascii.h"

enum { CONNECTION_OPTIONS_MAX = 16 };

// RFC 9110, 5.5.
bool http_is_text(slice value) {
    bool control = false;
    for (size_t i = 0; i < value.length; i++) {
        uint8_t byte = (uint8_t)value.data[i];
        control |= (byte < ' ' && byte != '\t') || byte == 0x7f;
    }
    return !control;
}

status http_head_replace(http_head *self, http_field *field, slice value) {
    if (!http_is_text(value))
        return failure(STATUS_INVALID, "a field value holds a control character");
    return arena_copy(&self->memory, value, &field->value);
}

status http_head_add(http_head *self, slice name, slice value) {
    if (name.length == 0 || !slice_all(name, ascii_is_token))
        return failure(STATUS_INVALID,
                       "a field name is empty, or holds a space or another illegal character");
    if (self->field_count == HTTP_FIELDS_MAX)
        return failure(STATUS_TOO_LARGE, "the head has more than %d fields", HTTP_FIELDS_MAX);
    http_field field = {0};
    TRY(arena_copy(&self->memory, name, &field.name));
    TRY(http_head_replace(self, &field, value));
    http_field *fields = arena_grow(&self->memory, self->fields, self->field_count, sizeof *fields);
    if (!fields)
        return failure_memory();
    self->fields = fields;
    self->fields[self->field_count++] = field;
    return STATUS_OK;
}

http_field *http_head_find(const http_head *self, const char *name) {
    slice wanted = slice_of(name);
    for (size_t i = 0; i < self->field_count; i++)
        if (slice_equal_any_case(self->fields[i].name, wanted))
            return &self->fields[i];
    return NULL;
}

static void remove_fields(http_head *self, slice unwanted) {
    size_t kept = 0;
    for (size_t i = 0; i < self->field_count; i++)
        if (!slice_equal_any_case(self->fields[i].name, unwanted))
            self->fields[kept++] = self->fields[i];
    self->field_count = kept;
}

void http_head_remove(http_head *self, const char *name) {
    remove_fields(self, slice_of(name));
}

// RFC 9112, 6.3. Some origins repeat one length, which leaves no doubt; in a request even that is refused.
static status lift_length(http_head *self, slice value) {
    uint64_t length = 0;
    if (!slice_to_number(value, INT64_MAX, &length))
        return failure(STATUS_INVALID, "Content-Length is not a number");
    if (self->length != HTTP_NO_LENGTH && (self->length != length || !self->status))
        return failure(STATUS_INVALID, "there is more than one Content-Length");
    self->length = length;
    return STATUS_OK;
}

// Sets *lifted if the field must not be forwarded as it is.
static status lift_field(http_head *self, http_field field, bool *lifted) {
    *lifted = true;
    if (slice_is_any_case(field.name, "content-length"))
        return lift_length(self, field.value);
    if (slice_is_any_case(field.name, "te"))
        self->takes_trailers = slice_list_has(field.value, SLICE("trailers"));
    else if (slice_is_any_case(field.name, "upgrade"))
        self->upgrade = field.value;
    else if (slice_is_any_case(field.name, "keep-alive"))
        self->keep_alive = field.value;
    else if (slice_is_any_case(field.name, "proxy-authorization"))
        self->proxy_authorization = field.value;
    else
        *lifted = slice_is_any_case(field.name, "connection") ||
                  slice_is_any_case(field.name, "proxy-connection") ||
                  slice_is_any_case(field.name, "transfer-encoding") || slice_is_any_case(field.name, "host");
    return STATUS_OK;
}

// RFC 9110, 7.6.1.
status http_head_lift_connection_fields(http_head *self) {
    slice options[CONNECTION_OPTIONS_MAX];
    size_t option_count = 0, kept = 0;
    for (size_t i = 0; i < self->field_count; i++) {
        http_field field = self->fields[i];
        bool lifted = false;
        TRY(lift_field(self, field, &lifted));
        if (!lifted)
            self->fields[kept++] = field;
        while (lifted && slice_is_any_case(field.name, "connection") && field.value.length) {
            if (option_count == COUNT(options))
                return failure(STATUS_INVALID, "Connection has more than %zu options", COUNT(options));
            options[option_count++] = slice_trim(slice_cut(&field.value, ','));
        }
    }
    self->field_count = kept;

    bool close = false, keep_alive = false, upgrade = false;
    for (size_t i = 0; i < option_count; i++) {
        close |= slice_is_any_case(options[i], "close");
        keep_alive |= slice_is_any_case(options[i], "keep-alive");
        upgrade |= slice_is_any_case(options[i], "upgrade");
        remove_fields(self, options[i]);
    }
    self->closes = close || (self->version == HTTP_1_0 && !keep_alive);
    if (!upgrade || self->version != HTTP_1_1)
        self->upgrade = SLICE("");
    return STATUS_OK;
}

http_head http_head_take(http_head *self) {
    http_head taken = *self;
    *self = HTTP_HEAD_EMPTY;
    return taken;
}

bool http_response_has_body(slice method, unsigned code) {
    return code >= 200 && code != 204 && code != 304 && !slice_is(method, "HEAD") &&
           !(slice_is(method, "CONNECT") && code < 300);
}

// Bytes above ASCII are not allowed in a URL, but curl sends them as they were typed and servers take them.
static bool is_path_character(char c) {
    return (ascii_is_visible(c) && c != '#') || (uint8_t)c >= 0x80;
}

bool http_is_path(slice method, slice path) {
    if (slice_is(path, "*"))
        return slice_is(method, "OPTIONS");
    return slice_starts_with(path, SLICE("/")) && slice_all(path, is_path_character);
}

void http_head_free(http_head *self) {
    arena_free(&self->memory);
    *self = HTTP_HEAD_EMPTY;
}
