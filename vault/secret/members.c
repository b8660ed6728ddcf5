#include "vault/secret/members.h"

#include "base/encoding.h"

static bool is_known(slice known, const char *name) {
    while (known.length) {
        if (slice_is(slice_cut(&known, ','), name))
            return true;
    }
    return false;
}

status members_check(const json_t *object, const char *known) {
    if (!json_is_object(object))
        return members_malformed("an object");
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)object, name, member) {
        if (!is_known(slice_of(known), name))
            return failure(STATUS_REFUSED,
                           "it uses \"%.64s\", which this version does not know; upgrade stile", name);
    }
    return STATUS_OK;
}

status members_malformed(const char *what) {
    return failure(STATUS_REFUSED, "it has %s in a form that this version does not know; upgrade stile",
                   what);
}

json_t *member_from_value(const secret_value *value) {
    CLEANUP(buffer_free) buffer text = {0};
    base64_encode(secret_value_expose(value), BASE64_STANDARD, &text);
    return text.failed ? NULL : json_stringn(buffer_view(&text).data, buffer_length(&text));
}

status member_to_value(const json_t *member, secret_value **out) {
    CLEANUP(buffer_free) buffer bytes = {.ceiling = 2 * SECRET_VALUE_MAX};
    if (!base64_decode(json_view(member), &bytes) || !buffer_length(&bytes) ||
        buffer_length(&bytes) > SECRET_VALUE_MAX)
        return members_malformed("a value");
    return secret_value_new(buffer_view(&bytes), out);
}

status member_copy_text(const char *text, char **out) {
    *out = text ? text_copy(slice_of(text)) : NULL;
    return text && !*out ? failure_memory() : STATUS_OK;
}
