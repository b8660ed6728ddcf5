#include "vault/standin_jwt.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/random.h"

enum { ID_LEAST = 16, SIGNATURE_LEAST = 22 };

bool standin_jwt_suits(slice value) {
    CLEANUP(buffer_free) buffer header = {0};
    OWNED(json_decref) json_t *members = NULL;
    slice encoded = slice_cut(&value, '.'), claims = slice_cut(&value, '.');
    return claims.length && value.length && !slice_contains(value, '.') && base64_decode(encoded, &header) &&
           json_parse(buffer_view(&header), &members) == STATUS_OK && json_object_get(members, "alg");
}

static void put_signed_part(size_t id_length, buffer *out) {
    char id[ID_LEAST + 1], claims[64];
    random_text(id, id_length, SLICE("0123456789abcdefghijklmnopqrstuvwxyz"));
    text_format(claims, sizeof claims, "{\"jti\":\"%.*s\",\"exp\":4102444800}", (int)id_length, id);
    base64_encode(SLICE("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"), BASE64_URL, out);
    buffer_put_byte(out, '.');
    base64_encode(slice_of(claims), BASE64_URL, out);
    buffer_put_byte(out, '.');
}

void standin_jwt_make(size_t length, buffer *out) {
    size_t start = buffer_length(out), rest = 0;
    // No base64 is one longer than a multiple of four. A longer id takes up that character.
    for (size_t id_length = ID_LEAST; id_length <= ID_LEAST + 1 && (!rest || rest % 4 == 1); id_length++) {
        buffer_truncate(out, start);
        put_signed_part(id_length, out);
        size_t used = buffer_length(out) - start;
        rest = size_max(length, used + SIGNATURE_LEAST) - used;
    }
    for (size_t left = rest * 3 / 4; left;) {
        char bytes[48];
        size_t count = size_min(left, sizeof bytes);
        random_fill(bytes, count);
        base64_encode(slice_bytes(bytes, count), BASE64_URL, out);
        left -= count;
    }
}
