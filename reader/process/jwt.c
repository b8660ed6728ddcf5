#include "reader/process/jwt.h"

#include "base/encoding.h"
#include "base/pack.h"
#include "reader/jwt_claims.h"

// NULL unless it is JSON in base64.
static json_t *decode(slice part) {
    CLEANUP(buffer_free) buffer text = {0};
    json_t *value = NULL;
    return base64_decode(part, &text) && json_parse(buffer_view(&text), &value) == STATUS_OK ? value : NULL;
}

static void pack_claims(const json_t *claims, buffer *out) {
    for (slice names = SLICE(JWT_PUBLIC_CLAIMS), name; (name = slice_next_word(&names)).length;) {
        const json_t *claim = json_member_get(claims, name);
        CLEANUP(buffer_free) buffer json = {.ceiling = JWT_CLAIM_MAX};
        bool is_public = claim && !json_is_object(claim) && json_write(claim, &json) == STATUS_OK;
        pack_slice(out, is_public ? buffer_view(&json) : SLICE(""));
        pack_slice(out, is_public ? json_view(claim) : SLICE(""));
    }
}

status jwt_pack_claims(slice token, buffer *out) {
    OWNED(json_decref) json_t *header = decode(slice_cut(&token, '.'));
    OWNED(json_decref) json_t *claims = decode(slice_cut(&token, '.'));
    if (!json_object_get(header, "alg"))
        return STATUS_OK;
    const json_t *account = json_object_get(claims, JWT_ACCOUNT_CLAIM);
    pack_number(out, 1, account != NULL);
    pack_claims(claims, out);
    pack_claims(account, out);
    return buffer_status(out);
}
