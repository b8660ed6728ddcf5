#include "vault/sources/source.h"

#include "base/random.h"
#include "vault/keys/keyring.h"
#include "vault/secret/admission.h"
#include "vault/sources/source_command.h"

enum { PLACEHOLDER_EXTRA = 32 };

status source_from_command(slice line, milliseconds ttl, slice unsafe, json_t **out) {
    OWNED(json_decref) json_t *source = json_pack("{sI}", "ttl", (json_int_t)ttl);
    TRY(source ? source_command_describe(line, unsafe, source) : failure_memory());
    *out = TAKE(source);
    return STATUS_OK;
}

status source_add_attribute(slice pair, milliseconds ttl, json_t **source) {
    slice name = slice_cut(&pair, '=');
    if (!name.length || !pair.length)
        return failure(STATUS_INVALID,
                       "--from-keyring takes an attribute and its value, as in service=github");
    if (!*source)
        *source = json_pack("{sI s{}}", "ttl", (json_int_t)ttl, "keyring");
    if (!json_member_set(json_object_get(*source, "keyring"), name, json_stringn(pair.data, pair.length)))
        return failure(STATUS_INVALID, "a keyring attribute must be UTF-8");
    return STATUS_OK;
}

status source_fetch(const json_t *source, slice unsafe, const secret_list *known, buffer *value) {
    CLEANUP(buffer_free) buffer printed = {.ceiling = SECRET_VALUE_MAX + sizeof "\r\n"};
    json_t *attributes = json_object_get(source, "keyring");
    TRY(attributes ? keyring_search(attributes, &printed)
                   : source_command_run(source, unsafe, known, &printed));
    slice text = slice_without_line_end(buffer_view(&printed));
    if (admit_value(text))
        return failure(STATUS_INVALID, "it gave nothing, or more than one line");
    buffer_put(value, text);
    return buffer_status(value);
}

status source_attach(secret *self, json_t *source) {
    CLEANUP(buffer_free) buffer text = {0};
    size_t length = self->public_length + PLACEHOLDER_EXTRA;
    char *room = buffer_reserve(&text, length);
    TRY(buffer_status(&text));
    random_text(room, length, SLICE("abcdefghijklmnopqrstuvwxyz"));
    buffer_commit(&text, length);
    secret_value_free(TAKE(self->value));
    json_decref(self->source);
    self->source = json_incref(source);
    return secret_value_new(buffer_view(&text), &self->value);
}

source_state source_state_of(const secret *self, milliseconds now) {
    if (!self->source || now < json_integer_value(json_object_get(self->source, "fresh_until")))
        return SOURCE_FRESH;
    return now < json_integer_value(json_object_get(self->source, "failed_until")) ? SOURCE_FAILED
                                                                                   : SOURCE_STALE;
}

// The object may be shared with the vault's own copy, which must not change.
status source_note(secret *self, bool fresh, milliseconds until) {
    json_t *own = json_copy(self->source);
    if (!own)
        return failure_memory();
    json_decref(self->source);
    self->source = own;
    json_object_del(own, fresh ? "failed_until" : "fresh_until");
    return json_object_set_new(own, fresh ? "fresh_until" : "failed_until", json_integer(until))
               ? failure_memory()
               : STATUS_OK;
}
