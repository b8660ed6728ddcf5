#include "reader/jwt_claims.h"

#include "base/ascii.h"
#include "reader/reader.h"

static bool holds_a_value(slice text, const secret_list *secrets) {
    for (size_t i = 0; i < secrets->count; i++) {
        const secret_value *value = secrets->items[i].value;
        if (value && slice_find(text, secret_value_expose(value)) != SLICE_NOWHERE)
            return true;
    }
    return false;
}

static void put_claims(unpacker *fields, const secret_list *secrets, buffer *out) {
    for (slice names = SLICE(JWT_PUBLIC_CLAIMS), name; (name = slice_next_word(&names)).length;) {
        slice json = unpack_slice(fields), text = unpack_slice(fields);
        fields->failed |= json.length > JWT_CLAIM_MAX || slice_contains(json, '\0');
        if (json.length && !holds_a_value(json, secrets) && !holds_a_value(text, secrets))
            buffer_printf(out, ",\"%.*s\":%.*s", SLICE_ARGS(name), SLICE_ARGS(json));
    }
}

status jwt_claims_unpack(slice records, const secret_list *secrets, buffer *members) {
    unpacker fields = {.rest = records};
    CLEANUP(buffer_free) buffer account = {0};
    bool has_account = unpack_number(&fields, 1);
    put_claims(&fields, secrets, members);
    put_claims(&fields, secrets, &account);
    if (has_account)
        buffer_printf(members, ",\"" JWT_ACCOUNT_CLAIM "\":{%.*s}",
                      SLICE_ARGS(slice_after(buffer_view(&account), 1)));
    TRY(buffer_status(&account));
    return unpack_is_done(&fields) ? buffer_status(members) : reader_reject();
}

// Most values need no reader to tell that they are no JWT.
static bool has_three_parts(slice token) {
    slice header = slice_cut(&token, '.'), claims = slice_cut(&token, '.');
    return header.length && claims.length && token.length && !slice_contains(token, '.');
}

status jwt_claims_read(slice token, const secret_list *secrets, bool *is_jwt, buffer *members) {
    CLEANUP(buffer_free) buffer records = {0};
    TRY(has_three_parts(token) ? reader_ask(NULL, READ_JWT, &token, 1, &records) : STATUS_OK);
    *is_jwt = buffer_length(&records) > 0;
    return *is_jwt ? jwt_claims_unpack(buffer_view(&records), secrets, members) : STATUS_OK;
}
