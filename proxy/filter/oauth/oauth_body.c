#include "proxy/filter/oauth/oauth_body.h"

#include "base/encoding.h"

#define FORM_TYPE "application/x-www-form-urlencoded"

static status parse_pair(slice pair, oauth_body *out) {
    CLEANUP(buffer_free) buffer name = {0}, value = {0};
    form_decode(slice_cut(&pair, '='), &name);
    form_decode(pair, &value);
    TRY(buffer_status(&name));
    TRY(buffer_status(&value));
    if (slice_contains(buffer_view(&name), '\0') || json_object_get(out->fields, buffer_text(&name)))
        return failure(STATUS_INVALID, "a field is there twice, or has a NUL in its name");
    return oauth_body_set(out, buffer_text(&name), buffer_view(&value));
}

status oauth_body_parse(const http_head *head, slice text, oauth_body *out) {
    const http_field *field = http_head_find(head, "content-type");
    slice type = field ? field->value : SLICE("");
    out->is_form = slice_is_any_case(slice_trim(slice_cut(&type, ';')), FORM_TYPE) &&
                   !slice_starts_with(text, SLICE("{"));
    if (!out->is_form) {
        TRY(json_parse(text, &out->fields));
        return json_is_object(out->fields) ? STATUS_OK : failure(STATUS_INVALID, "it is not an object");
    }
    out->fields = json_object();
    for (text = slice_without_line_end(text); text.length;) {
        slice pair = slice_cut(&text, '&');
        if (pair.length)
            TRY(parse_pair(pair, out));
    }
    return out->fields ? STATUS_OK : failure_memory();
}

slice oauth_body_get(const oauth_body *self, const char *name) {
    return json_member_text(self->fields, name);
}

status oauth_body_set(oauth_body *self, const char *name, slice value) {
    if (json_object_set_new(self->fields, name, json_stringn(value.length ? value.data : "", value.length)))
        return failure(STATUS_INVALID, "a field is not UTF-8");
    return STATUS_OK;
}

static status write_form(json_t *fields, buffer *out) {
    const char *name = NULL, *separator = "";
    json_t *value = NULL;
    json_object_foreach (fields, name, value) {
        buffer_put_text(out, separator);
        percent_encode(slice_of(name), out);
        buffer_put_byte(out, '=');
        percent_encode(json_view(value), out);
        separator = "&";
    }
    return buffer_status(out);
}

status oauth_body_write(const oauth_body *self, http_head *head, buffer *out) {
    TRY(self->is_form ? write_form(self->fields, out) : json_write(self->fields, out));
    head->has_body = true;
    head->length = buffer_length(out);
    http_head_remove(head, "content-encoding");
    http_head_remove(head, "content-type");
    return http_head_add(head, SLICE("Content-Type"),
                         self->is_form ? SLICE(FORM_TYPE) : SLICE("application/json"));
}

void oauth_body_free(oauth_body *self) {
    json_decref(TAKE(self->fields));
}
