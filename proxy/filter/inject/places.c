#include "proxy/filter/inject/places.h"

#include "base/encoding.h"
#include "base/utf8.h"
#include "proxy/filter/inject/foreign.h"
#include "proxy/filter/inject/rewrite.h"
#include "proxy/wire/json_text.h"

// One text being edited, and the places of its kind that secrets pinned to the host have.
typedef struct {
    const inject_context *trip;
    place_kind kind;
    declared_place *places;
    size_t count;
    slice unwritten; // the end of the text, of which `out` has nothing yet
    buffer *out;
} editor;

static void editor_free(editor *self) {
    free(self->places);
}

static status collect_places(editor *self) {
    const inject_context *trip = self->trip;
    size_t cursor = 0;
    for (const declared_place *each;
         (each = credentials_next_place(trip->secrets, trip->to, self->kind, &cursor));) {
        declared_place *places = reallocarray(self->places, self->count + 1, sizeof *places);
        if (!places)
            return failure_memory();
        self->places = places;
        places[self->count++] = *each;
    }
    return STATUS_OK;
}

// Matches the name in any case, since some origins ignore case and would accept someone else's credential
// under any spelling. Prefers the place of a secret that is not shared.
static const declared_place *find_place(const editor *self, slice name) {
    const declared_place *found = NULL;
    for (size_t i = 0; i < self->count; i++)
        if (slice_equal_any_case(name, self->places[i].name) && (!found || found->owner->shared))
            found = &self->places[i];
    return found;
}

// Writes what precedes `part`, and leaves `part` itself to the caller.
static status advance_past(editor *self, slice part) {
    slice before = slice_take(&self->unwritten, (size_t)(part.data - self->unwritten.data));
    slice_take(&self->unwritten, part.length);
    if (self->kind == PLACE_QUERY)
        return rewrite_clean_url(self->trip, before, self->out);
    buffer_put(self->out, before);
    return STATUS_OK;
}

static status finish(editor *self) {
    return advance_past(self, slice_after(self->unwritten, self->unwritten.length));
}

static status encode(const editor *self, slice text) {
    if (self->kind != PLACE_JSON)
        percent_encode(text, self->out);
    else if (utf8_is_valid(text))
        json_text_quote(text, self->out);
    else
        return refusal_set(self->trip->why, REASON_SECRET_MISPLACED,
                           "the secret or the text beside it is not UTF-8, which JSON must be");
    return STATUS_OK;
}

// Writes text that needed no edit once decoded. A stray "%" can hide a value from the decoded search, so a
// part of the URL is searched again as it was written.
static status put_unedited(const editor *self, slice written, const rewrite *edit) {
    if (!edit->carries_value && (self->kind == PLACE_QUERY || self->kind == PLACE_PATH))
        return rewrite_clean_url(self->trip, written, self->out);
    buffer_put(self->out, written);
    return STATUS_OK;
}

// `written` is the value as it stands in the text, and `decoded` is what it means.
static status edit_value(editor *self, location at, const secret *owner, slice written,
                         const buffer *decoded) {
    TRY(buffer_status(decoded));
    slice text = buffer_view(decoded);
    CLEANUP(rewrite_free) rewrite edit = {.at = at};
    TRY(rewrite_location(self->trip, text, &edit));
    if (!owner->shared && (slice_contains(text, FOREIGN_GAP) || foreign_in_value(buffer_view(&edit.rest))))
        return rewrite_refuse_foreign(self->trip, at, owner);
    self->trip->request->path_is_sensitive |= edit.carries_value && at.kind == PLACE_QUERY;
    TRY(advance_past(self, written));
    if (!slice_equal(text, buffer_view(&edit.text)))
        return encode(self, buffer_view(&edit.text));
    return put_unedited(self, written, &edit);
}

// Checks a parameter that looks like a credential but is no secret's place. The rewrite is tried first, so
// that a stand-in gets the more helpful refusal, which names the place to add.
static status refuse_undeclared(const inject_context *trip, slice name, const buffer *value) {
    TRY(buffer_status(value));
    if (trip->request->path_is_issued || !foreign_in_parameter(name, buffer_view(value)))
        return STATUS_OK;
    CLEANUP(rewrite_free) rewrite edit = {.at = {PLACE_QUERY, name}};
    TRY(rewrite_location(trip, buffer_view(value), &edit));
    return foreign_in_value(buffer_view(&edit.rest)) ? rewrite_refuse_if_claimed(trip, edit.at) : STATUS_OK;
}

// A query and a form are written alike.
static status edit_fields(editor *self, slice fields) {
    CLEANUP(buffer_free) buffer name = {0}, value = {0};
    while (fields.length) {
        buffer_truncate(&name, 0);
        buffer_truncate(&value, 0);
        slice written = slice_cut(&fields, '&');
        form_decode(slice_cut(&written, '='), &name);
        TRY(buffer_status(&name));
        const declared_place *found = find_place(self, buffer_view(&name));
        if (!written.length || (!found && self->kind != PLACE_QUERY))
            continue;
        form_decode(written, &value);
        if (!found) {
            TRY(refuse_undeclared(self->trip, buffer_view(&name), &value));
            continue;
        }
        TRY(edit_value(self, (location){self->kind, buffer_view(&name)}, found->owner, written, &value));
    }
    return finish(self);
}

static status visit_json(void *context, slice pointer, slice token, bool *enter) {
    editor *self = context;
    for (size_t i = 0; i < self->count; i++) {
        slice wanted = self->places[i].name;
        *enter |= wanted.length > pointer.length && wanted.data[pointer.length] == '/' &&
                  slice_equal_any_case(slice_head(wanted, pointer.length), pointer);
    }
    const declared_place *found = find_place(self, pointer);
    if (!found)
        return STATUS_OK;
    location at = {PLACE_JSON, pointer};
    if (token.data[0] != '"')
        return found->owner->shared || slice_is(token, "null")
                   ? STATUS_OK
                   : rewrite_refuse_foreign(self->trip, at, found->owner);
    CLEANUP(buffer_free) buffer text = {0};
    json_text_unquote(token, &text);
    return edit_value(self, at, found->owner, token, &text);
}

// JSON that the origin might parse differently gets no value swapped in, and may hide someone else's key.
static status edit_json(editor *self) {
    status result = json_text_check(self->unwritten);
    if (result == STATUS_OK)
        TRY(json_text_walk(self->unwritten, visit_json, self));
    else if (result != STATUS_INVALID)
        return result;
    for (size_t i = 0; result && i < self->count; i++)
        if (!self->places[i].owner->shared)
            return refusal_set(self->trip->why, REASON_MALFORMED_REQUEST,
                               "its content must be read for the secret %s, and %s",
                               self->places[i].owner->name, status_message());
    return finish(self);
}

// RFC 3986, 3.3 allows these in a segment, and some APIs do not decode them.
static void put_segment(slice text, buffer *out) {
    while (text.length) {
        slice byte = slice_take(&text, 1);
        if (slice_contains(SLICE(":@="), byte.data[0]))
            buffer_put(out, byte);
        else
            percent_encode(byte, out);
    }
}

// Nothing marks which segment of a path is a key, so only its length tells someone else's key from
// an ordinary name.
static status edit_segment(const editor *self, slice written) {
    CLEANUP(buffer_free) buffer decoded = {0};
    percent_decode(written, &decoded);
    TRY(buffer_status(&decoded));
    CLEANUP(rewrite_free) rewrite edit = {.at = {.kind = PLACE_PATH}};
    TRY(rewrite_location(self->trip, buffer_view(&decoded), &edit));
    for (size_t i = 0; i < self->count; i++) {
        const secret *owner = self->places[i].owner;
        if (!owner->shared && buffer_length(&edit.rest) * 4 >= strlen(owner->standin) * 3)
            return rewrite_refuse_foreign(self->trip, edit.at, owner);
    }
    self->trip->request->path_is_sensitive |= edit.carries_value;
    if (slice_equal(buffer_view(&decoded), buffer_view(&edit.text)))
        return put_unedited(self, written, &edit);
    put_segment(buffer_view(&edit.text), self->out);
    return STATUS_OK;
}

static status edit_path(const editor *self, slice path) {
    for (size_t slash; (slash = slice_find_byte(path, '/')) != SLICE_NOWHERE;) {
        TRY(edit_segment(self, slice_take(&path, slash)));
        buffer_put(self->out, slice_take(&path, 1));
    }
    return edit_segment(self, path);
}

status places_edit_url(const inject_context *self) {
    CLEANUP(buffer_free) buffer url = {0};
    CLEANUP(editor_free) editor in_path = {.trip = self, .kind = PLACE_PATH, .out = &url};
    CLEANUP(editor_free) editor in_query = {self, PLACE_QUERY, .unwritten = self->path, .out = &url};
    TRY(collect_places(&in_path));
    TRY(collect_places(&in_query));
    slice query = self->path, path = slice_cut(&query, '?');
    if (in_path.count)
        TRY(edit_path(&in_path, slice_take(&in_query.unwritten, path.length)));
    TRY(edit_fields(&in_query, query));
    TRY(buffer_status(&url));
    if (slice_equal(buffer_view(&url), self->path))
        return STATUS_OK;
    return arena_copy(&self->request->memory, buffer_view(&url), &self->request->path);
}

bool places_exist(const credentials *secrets, const authority *to, place_kind kind) {
    return credentials_next_place(secrets, to, kind, &(size_t){0}) != NULL;
}

bool places_fit_body(const credentials *secrets, const authority *to, const http_head *request,
                     place_kind *kind) {
    const http_field *label = request->has_body ? http_head_find(request, "content-type") : NULL;
    if (!label)
        return false;
    slice parameters = label->value, type = slice_trim(slice_cut(&parameters, ';'));
    slice suffix = slice_after(type, type.length - size_min(type.length, strlen("+json")));
    if (slice_is_any_case(type, "application/x-www-form-urlencoded"))
        *kind = PLACE_FORM;
    else if (slice_is_any_case(type, "application/json") || slice_is_any_case(suffix, "+json"))
        *kind = PLACE_JSON;
    else
        return false;
    const http_field *coding = http_head_find(request, "content-encoding");
    return (!coding || slice_is_any_case(coding->value, "identity")) && places_exist(secrets, to, *kind);
}

status places_edit_body(const inject_context *self, place_kind kind, slice body, buffer *out) {
    if (!body.length)
        return STATUS_OK;
    CLEANUP(editor_free) editor edit = {self, kind, .unwritten = body, .out = out};
    TRY(collect_places(&edit));
    TRY(kind == PLACE_JSON ? edit_json(&edit) : edit_fields(&edit, body));
    TRY(buffer_status(&self->notes->used));
    return buffer_status(&self->notes->found);
}
