#include "vault/secret/kind.h"

#include "base/clock.h"

static void *field_of(const secret_details *self, const kind_field *field) {
    return (char *)self + field->offset;
}

void *details_new(const secret_kind *kind) {
    secret_details *made = calloc(1, kind->size);
    if (made)
        made->kind = kind;
    return made;
}

static bool is_text(const json_t *value) {
    return json_is_string(value) && !slice_contains(json_view(value), '\0');
}

// These two give STATUS_INVALID, and no message, for a value of another type.
static status read_texts(json_t *value, bool are_pairs, text_list *out) {
    CLEANUP(text_list_free) text_list texts = {0};
    bool fits = are_pairs ? json_is_object(value) : json_is_array(value);
    const char *name = NULL;
    json_t *each = NULL;
    json_object_foreach (value, name, each) {
        fits &= is_text(each);
        text_list_add(&texts, slice_of(name));
        text_list_add(&texts, json_view(each));
    }
    for (size_t i = 0; (each = json_array_get(value, i)); i++) {
        fits &= is_text(each);
        text_list_add(&texts, json_view(each));
    }
    if (!fits)
        return STATUS_INVALID;
    text_list_add_all(out, &texts);
    return text_list_status(out);
}

static status read_field(json_t *value, field_type type, void *out) {
    if (type == FIELD_TEXT && is_text(value))
        return (*(char **)out = text_copy(json_view(value))) ? STATUS_OK : failure_memory();
    if (type == FIELD_TIME && json_is_integer(value))
        *(milliseconds *)out = json_integer_value(value);
    else if (type == FIELD_FLAG && json_is_boolean(value))
        *(bool *)out = json_is_true(value);
    else
        return type == FIELD_LIST || type == FIELD_PAIRS ? read_texts(value, type == FIELD_PAIRS, out)
                                                         : STATUS_INVALID;
    return STATUS_OK;
}

status details_from_json(const json_t *object, secret_details *out) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, name, value) {
        status result = STATUS_INVALID;
        for (const kind_field *each = out->kind->fields; each < out->kind->fields + out->kind->field_count;
             each++)
            if (strcmp(each->name, name) == 0)
                result = read_field(value, each->type, field_of(out, each));
        if (result != STATUS_INVALID) {
            TRY(result);
            continue;
        }
        out->unknown = out->unknown ? out->unknown : json_object();
        if (json_object_set(out->unknown, name, value))
            return failure_memory();
    }
    return STATUS_OK;
}

static json_t *write_texts(const text_list *texts, bool are_pairs) {
    OWNED(json_decref) json_t *all = are_pairs ? json_object() : json_array();
    for (size_t i = are_pairs; i < texts->count; i += 1 + (size_t)are_pairs) {
        json_t *text = json_string(texts->items[i]);
        if (are_pairs ? json_object_set_new(all, texts->items[i - 1], text)
                      : json_array_append_new(all, text))
            return NULL;
    }
    return TAKE(all);
}

// JSON null if the field is empty, and NULL if out of memory.
static json_t *write_field(const void *field, field_type type) {
    if (type == FIELD_TEXT)
        return json_from_text(*(char *const *)field);
    if (type == FIELD_TIME)
        return *(const milliseconds *)field ? json_integer(*(const milliseconds *)field) : json_null();
    if (type == FIELD_FLAG)
        return *(const bool *)field ? json_true() : json_null();
    return ((const text_list *)field)->count ? write_texts(field, type == FIELD_PAIRS) : json_null();
}

json_t *details_to_json(const secret_details *self) {
    OWNED(json_decref) json_t *object = json_object();
    if (self->unknown && json_object_update(object, self->unknown))
        return NULL;
    for (const kind_field *each = self->kind->fields; each < self->kind->fields + self->kind->field_count;
         each++) {
        json_t *value = write_field(field_of(self, each), each->type);
        if (!json_is_null(value) && json_object_set_new(object, each->name, value))
            return NULL;
    }
    return TAKE(object);
}

void details_free(secret_details *self) {
    if (!self)
        return;
    for (const kind_field *each = self->kind->fields; each < self->kind->fields + self->kind->field_count;
         each++) {
        if (each->type == FIELD_TEXT)
            text_discard(*(char **)field_of(self, each));
        else if (each->type == FIELD_LIST || each->type == FIELD_PAIRS)
            text_list_free(field_of(self, each));
    }
    json_decref(self->unknown);
    free(self);
}
