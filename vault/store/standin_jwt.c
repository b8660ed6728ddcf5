#include "vault/store/standin_jwt.h"

#include "base/encoding.h"
#include "base/random.h"
#include "reader/jwt_claims.h"

enum { ID_LEAST = 16, SIGNATURE_LEAST = 22 };

status standin_jwt_compare(slice one, slice other, const secret_list *others, bool *are_alike) {
    CLEANUP(buffer_free) buffer first = {0}, second = {0};
    TRY(jwt_claims_read(one, others, &(bool){false}, &first));
    TRY(jwt_claims_read(other, others, &(bool){false}, &second));
    *are_alike = slice_equal(buffer_view(&first), buffer_view(&second));
    return STATUS_OK;
}

static status put_signed_part(slice claims, size_t id_length, buffer *out) {
    char id[ID_LEAST + 1];
    random_text(id, id_length, SLICE("0123456789abcdefghijklmnopqrstuvwxyz"));
    CLEANUP(buffer_free) buffer text = {0};
    buffer_printf(&text, "{\"jti\":\"%.*s\",\"exp\":4102444800%.*s}", (int)id_length, id, SLICE_ARGS(claims));
    base64_encode(SLICE("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"), BASE64_URL, out);
    buffer_put_byte(out, '.');
    base64_encode(buffer_view(&text), BASE64_URL, out);
    buffer_put_byte(out, '.');
    return buffer_status(&text);
}

status standin_jwt_make(slice value, const secret_list *others, buffer *out) {
    CLEANUP(buffer_free) buffer claims = {0};
    bool is_jwt = false;
    TRY(jwt_claims_read(value, others, &is_jwt, &claims));
    if (!is_jwt)
        return STATUS_OK;
    size_t start = buffer_length(out), rest = 0;
    // The signature fills the remaining length, but base64 is never one longer than a multiple of four. In
    // that case the id takes the extra character.
    for (size_t id_length = ID_LEAST; id_length <= ID_LEAST + 1 && (!rest || rest % 4 == 1); id_length++) {
        buffer_truncate(out, start);
        TRY(put_signed_part(buffer_view(&claims), id_length, out));
        size_t used = buffer_length(out) - start;
        rest = size_max(value.length, used + SIGNATURE_LEAST) - used;
    }
    for (size_t left = rest * 3 / 4; left;) {
        char bytes[48];
        size_t count = size_min(left, sizeof bytes);
        random_fill(bytes, count);
        base64_encode(slice_bytes(bytes, count), BASE64_URL, out);
        left -= count;
    }
    return buffer_status(out);
}
