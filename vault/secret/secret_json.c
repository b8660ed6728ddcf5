// Secrets as JSON. docs/reference/formats.md lists the members.
#include "vault/secret/kind_oauth.h"
#include "vault/secret/kind_signing.h"
#include "vault/secret/kind_source.h"
#include "vault/secret/members.h"

static const secret_kind *const kinds[] = {&kind_source, &kind_signing, &kind_oauth};

json_t *secret_pins_to_json(const secret *self) {
    OWNED(json_decref) json_t *array = json_array();
    for (const pin *each = self->pins; self->pins && each < self->pins + self->pin_count; each++) {
        if (json_array_append_new(array, json_pack("{ss ss* ss* ss*}", "host", each->target.text, "methods",
                                                   each->scope.methods, "path", each->scope.path, "repo",
                                                   each->repositories)) < 0)
            return NULL;
    }
    return TAKE(array);
}

static status pin_from_json(const json_t *object, secret *out) {
    const char *where = NULL, *methods = NULL, *path = NULL, *repositories = NULL;
    TRY(members_check(object, "host,methods,path,repo"));
    if (json_unpack((json_t *)object, "{ss s?s s?s s?s}", "host", &where, "methods", &methods, "path", &path,
                    "repo", &repositories) < 0)
        return members_malformed("a pin");
    pin *added = NULL;
    TRY(secret_add_pin(out, &added));
    TRY(target_parse(slice_of(where), &added->target));
    if (repositories)
        TRY(repository_parse_patterns(slice_of(repositories), &added->repositories));
    if (methods)
        TRY(scope_set_methods(&added->scope, slice_of(methods)));
    return path ? scope_set_path(&added->scope, slice_of(path)) : STATUS_OK;
}

json_t *secret_places_to_json(const secret *self) {
    OWNED(json_decref) json_t *array = json_array();
    for (size_t i = 0; i < self->place_count; i++) {
        CLEANUP(buffer_free) buffer text = {0};
        place_format(&self->places[i], &text);
        if (text.failed || json_array_append_new(array, json_string(buffer_text(&text))) < 0)
            return NULL;
    }
    return TAKE(array);
}

static status place_from_json(const json_t *text, secret *out) {
    place *added = NULL;
    TRY(secret_add_place(out, &added));
    return place_parse(json_view(text), added) ? members_malformed("a place") : STATUS_OK;
}

static json_t *retired_to_json(const secret *self) {
    OWNED(json_decref) json_t *array = json_array();
    for (size_t i = 0; i < self->retired_count; i++) {
        if (json_array_append_new(array, member_from_value(self->retired[i])) < 0)
            return NULL;
    }
    return TAKE(array);
}

static status retired_from_json(const json_t *text, secret *out) {
    secret_value *value = NULL;
    TRY(member_to_value(text, &value));
    return secret_add_retired(out, value);
}

status secret_to_json(const secret *self, json_t **out) {
    OWNED(json_decref)
    json_t *object = json_pack(
        "{ss ss* so ss sI so so so sb sI sI sO*}", "name", self->name, "project", self->project, "value",
        member_from_value(self->value), "standin", self->standin, "public_length",
        (json_int_t)self->public_length, "retired", retired_to_json(self), "pins", secret_pins_to_json(self),
        "places", secret_places_to_json(self), "shared", self->shared, "created", (json_int_t)self->created,
        "changed", (json_int_t)self->changed, "notes", self->notes);
    for (size_t i = 0; i < COUNT(kinds); i++) {
        const secret_details *found = secret_find_details(self, kinds[i]);
        if (found && json_object_set_new(object, kinds[i]->member, details_to_json(found)))
            return failure_memory();
    }
    *out = TAKE(object);
    return *out ? STATUS_OK : failure_memory();
}

static status read_each(const json_t *array, status (*read)(const json_t *item, secret *out), secret *out) {
    if (array && !json_is_array(array))
        return members_malformed("a list");
    for (size_t i = 0; i < json_array_size(array); i++)
        TRY(read(json_array_get(array, i), out));
    return STATUS_OK;
}

static status read_scalars(const json_t *object, secret *out) {
    const char *name = NULL, *project = NULL, *standin = NULL;
    json_int_t public_length = 0, created = 0, changed = 0;
    int shared = 0;
    if (json_unpack((json_t *)object, "{ss s?s ss s?I s?b s?I s?I}", "name", &name, "project", &project,
                    "standin", &standin, "public_length", &public_length, "shared", &shared, "created",
                    &created, "changed", &changed) < 0 ||
        !*name || strlen(name) > SECRET_NAME_MAX || (size_t)public_length >= strlen(standin))
        return members_malformed("a secret");
    out->public_length = (size_t)public_length;
    out->shared = shared;
    out->created = created;
    out->changed = changed;
    TRY(member_copy_text(name, &out->name));
    TRY(member_copy_text(project, &out->project));
    return member_copy_text(standin, &out->standin);
}

static status check_members(const json_t *object) {
    char known[256] =
        "name,project,value,standin,public_length,retired,pins,places,shared,created,changed,notes";
    for (size_t i = 0; i < COUNT(kinds); i++)
        text_format(known + strlen(known), sizeof known - strlen(known), ",%s", kinds[i]->member);
    return members_check(object, known);
}

static status read_kinds(const json_t *object, secret *out) {
    for (size_t i = 0; i < COUNT(kinds); i++) {
        const json_t *stored = json_object_get(object, kinds[i]->member);
        if (!stored)
            continue;
        if (!json_is_object(stored))
            return members_malformed("a secret");
        secret_details *added = secret_add_details(out, details_new(kinds[i]));
        TRY(added ? details_from_json(stored, added) : failure_memory());
    }
    return STATUS_OK;
}

static status secret_from_json(const json_t *object, secret *out) {
    TRY(check_members(object));
    TRY(read_scalars(object, out));
    TRY(member_to_value(json_object_get(object, "value"), &out->value));
    if (out->public_length > secret_value_expose(out->value).length)
        return members_malformed("a secret");
    TRY(read_kinds(object, out));
    out->notes = json_incref(json_object_get(object, "notes"));
    TRY(read_each(json_object_get(object, "retired"), retired_from_json, out));
    TRY(read_each(json_object_get(object, "pins"), pin_from_json, out));
    return read_each(json_object_get(object, "places"), place_from_json, out);
}

status secret_list_add_json(secret_list *self, const json_t *object) {
    secret *added = NULL;
    TRY(secret_list_add(self, &added));
    status result = secret_from_json(object, added);
    if (result)
        secret_list_remove(self, added);
    return result;
}

status secret_list_to_json(const secret_list *self, json_t **out) {
    OWNED(json_decref) json_t *array = json_array();
    for (size_t i = 0; i < self->count; i++) {
        json_t *object = NULL;
        TRY(secret_to_json(&self->items[i], &object));
        if (json_array_append_new(array, object) < 0)
            return failure_memory();
    }
    *out = TAKE(array);
    return *out ? STATUS_OK : failure_memory();
}

status secret_list_from_json(const json_t *array, secret_list *out) {
    if (!json_is_array(array))
        return members_malformed("its secrets");
    CLEANUP(secret_list_free) secret_list secrets = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        TRY(secret_list_add_json(&secrets, json_array_get(array, i)));
    *out = secrets;
    secrets = (secret_list){0};
    return STATUS_OK;
}

status secret_list_put_copy(secret_list *self, const secret *item) {
    for (size_t i = self->count; i-- > 0;)
        if (strcmp(self->items[i].name, item->name) == 0)
            secret_list_remove(self, &self->items[i]);
    OWNED(json_decref) json_t *object = NULL;
    TRY(secret_to_json(item, &object));
    return secret_list_add_json(self, object);
}
