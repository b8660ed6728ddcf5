#include "proxy/wire/message.h"

#include "base/ascii.h"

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

void http_head_remove(http_head *self, const char *name) {
    slice unwanted = slice_of(name);
    size_t kept = 0;
    for (size_t i = 0; i < self->field_count; i++)
        if (!slice_equal_any_case(self->fields[i].name, unwanted))
            self->fields[kept++] = self->fields[i];
    self->field_count = kept;
}

void http_head_free(http_head *self) {
    arena_free(&self->memory);
    *self = HTTP_HEAD_EMPTY;
}
