#include "proxy/actions/reading.h"

#include "base/ascii.h"
#include "base/encoding.h"

bool source_has_method(const action_source *self, const char *wanted) {
    return slice_is(self->method, wanted) && (!self->override.length || slice_is(self->override, wanted));
}

bool source_only_reads(const action_source *self) {
    return source_has_method(self, "GET") || source_has_method(self, "HEAD");
}

bool source_is_upgrade(const action_source *self) {
    return !self->is_message && self->head && slice_list_has(self->head->upgrade, SLICE("websocket")) &&
           source_has_method(self, "GET") && !self->has_body;
}

bool source_has_path(const action_source *self, const char *patterns, match_purpose purpose) {
    return scope_path_matches_any(patterns, self->path, purpose);
}

endpoint_kind source_find_endpoint(const action_source *self, action_topics topic, const char *names,
                                   match_purpose purpose) {
    if (source_has_path(self, names, purpose))
        return ENDPOINT_BY_NAME;
    action_topics named =
        purpose == MATCH_TO_GRANT ? self->needs->at_named_path : self->needs->near_named_path;
    return named & topic ? ENDPOINT_BY_RULE : ENDPOINT_NONE;
}

status source_get_field(const action_source *self, const char *name, slice *out) {
    *out = SLICE("");
    for (size_t i = 0, found = 0; self->head && i < self->head->field_count; i++) {
        if (!slice_is_any_case(self->head->fields[i].name, name))
            continue;
        if (found++)
            return failure(STATUS_INVALID, "it has two %s fields", name);
        *out = self->head->fields[i].value;
    }
    return STATUS_OK;
}

status source_get_media_type(const action_source *self, slice *out) {
    slice parameters = {0};
    TRY(self->is_message ? STATUS_OK : source_get_field(self, "Content-Type", &parameters));
    *out = slice_trim(slice_cut(&parameters, ';'));
    if (slice_contains(*out, ','))
        return failure(STATUS_INVALID, "it has two media types");
    while (parameters.length) {
        slice value = slice_cut(&parameters, ';');
        if (slice_is_any_case(slice_trim(slice_cut(&value, '=')), "charset") &&
            !slice_list_has(SLICE("utf-8,\"utf-8\",utf8,us-ascii"), slice_trim(value)))
            return failure(STATUS_INVALID, "its charset is not UTF-8");
    }
    return STATUS_OK;
}

slice source_get_query(const action_source *self) {
    slice query = self->path;
    slice_cut(&query, '?');
    return query;
}

// Some servers ignore letter case and blanks in a name, or read "name[]" as a list of that name.
static bool is_like(slice decoded, const char *name) {
    while (decoded.length && slice_contains(SLICE(" []"), decoded.data[0]))
        slice_take(&decoded, 1);
    slice rest = slice_after(decoded, strlen(name));
    return slice_is_any_case(slice_head(decoded, strlen(name)), name) &&
           !(rest.length && (ascii_is_alphanumeric(rest.data[0]) || rest.data[0] == '_'));
}

status form_get_parameter(slice form, const char *name, buffer *out) {
    CLEANUP(buffer_free) buffer decoded = {0};
    size_t found = 0;
    while (form.length) {
        slice parameter = slice_cut(&form, '&');
        // Some servers also split at a semicolon, and some stop at a "#".
        bool is_doubtful = slice_contains(parameter, ';') || slice_contains(parameter, '#');
        while (parameter.length) {
            slice value = slice_cut(&parameter, ';');
            buffer_clear(&decoded);
            form_decode(slice_cut(&value, '='), &decoded);
            if (!is_like(buffer_view(&decoded), name))
                continue;
            if (found++ || is_doubtful || !slice_is(buffer_view(&decoded), name))
                return failure(STATUS_INVALID, "servers could differ on its parameter \"%s\"", name);
            form_decode(value, out);
        }
    }
    TRY(buffer_status(&decoded));
    return found ? buffer_status(out) : failure(STATUS_NOT_FOUND, "it has no parameter \"%s\"", name);
}

const json_t *reading_keep(action_reading *self, json_t *value) {
    self->kept = self->kept ? self->kept : json_array();
    return json_array_append_new(self->kept, value) ? NULL : value;
}

status reading_note_cause(action_reading *self) {
    action_list *all = &self->actions;
    return all->cause.length ? STATUS_OK : arena_copy(&all->memory, slice_of(status_message()), &all->cause);
}

static void keep_only_id(json_t *call) {
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(call, next, name,
                             value) if (json_is_object(value) || json_is_array(value) ||
                                        (strcmp(name, "id") != 0 && strcmp(name, "method") != 0))
        json_object_del(call, name);
}

void action_reading_drop_arguments(action_reading *self) {
    for (size_t i = 0; i < self->actions.count; i++)
        self->actions.items[i].arguments = NULL;
    json_decref(TAKE(self->kept));
    if (self->reply == REPLY_AS_TEXT)
        json_decref(TAKE(self->body));
    keep_only_id(self->body);
    for (size_t i = 0; i < json_array_size(self->body); i++)
        keep_only_id(json_array_get(self->body, i));
}

void action_reading_free(action_reading *self) {
    action_list_free(&self->actions);
    json_decref(self->body);
    json_decref(self->kept);
    buffer_free(&self->digest);
    *self = (action_reading){0};
}
