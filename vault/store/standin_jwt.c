#include "vault/store/standin_jwt.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/random.h"

#define OPENAI_CLAIMS "https://api.openai.com/auth"

enum { ID_LEAST = 16, SIGNATURE_LEAST = 22, CLAIM_MAX = 512 };

bool standin_jwt_suits(slice value) {
    CLEANUP(buffer_free) buffer header = {0};
    OWNED(json_decref) json_t *members = NULL;
    slice encoded = slice_cut(&value, '.'), claims = slice_cut(&value, '.');
    return claims.length && value.length && !slice_contains(value, '.') && base64_decode(encoded, &header) &&
           json_parse(buffer_view(&header), &members) == STATUS_OK && json_object_get(members, "alg");
}

static bool holds_a_value(slice text, const secret_list *secrets) {
    for (size_t i = 0; i < secrets->count; i++) {
        const secret_value *value = secrets->items[i].value;
        if (value && slice_find(text, secret_value_expose(value)) != SLICE_NOWHERE)
            return true;
    }
    return false;
}

// A list, because an issuer may put anything in a claim, another token included.
static bool is_public(const char *name, const json_t *claim, const secret_list *others) {
    slice names = SLICE("iss,aud,sub,azp,client_id,scope,scp,chatgpt_account_id,chatgpt_plan_type");
    CLEANUP(buffer_free) buffer text = {.ceiling = CLAIM_MAX};
    return slice_list_has(names, slice_of(name)) && !json_is_object(claim) &&
           json_write(claim, &text) == STATUS_OK && !holds_a_value(buffer_view(&text), others) &&
           !holds_a_value(json_view(claim), others);
}

static json_t *choose_public(json_t *claims, const secret_list *others) {
    json_t *chosen = json_object(), *claim = NULL;
    const char *name = NULL;
    json_object_foreach (claims, name, claim)
        if (is_public(name, claim, others))
            json_object_set(chosen, name, claim);
    return chosen;
}

static json_t *public_claims(slice token, const secret_list *others) {
    CLEANUP(buffer_free) buffer text = {0};
    OWNED(json_decref) json_t *claims = NULL;
    slice_cut(&token, '.');
    if (!base64_decode(slice_cut(&token, '.'), &text) || json_parse(buffer_view(&text), &claims))
        return json_object();
    json_t *chosen = choose_public(claims, others), *account = json_object_get(claims, OPENAI_CLAIMS);
    if (account)
        json_object_set_new(chosen, OPENAI_CLAIMS, choose_public(account, others));
    return chosen;
}

bool standin_jwt_is_alike(slice one, slice other, const secret_list *others) {
    OWNED(json_decref) json_t *first = public_claims(one, others), *second = public_claims(other, others);
    return json_equal(first, second);
}

static void put_signed_part(json_t *kept, size_t id_length, buffer *out) {
    char id[ID_LEAST + 1];
    random_text(id, id_length, SLICE("0123456789abcdefghijklmnopqrstuvwxyz"));
    OWNED(json_decref)
    json_t *claims = json_pack("{ss%,sI}", "jti", id, id_length, "exp", (json_int_t)4102444800);
    CLEANUP(buffer_free) buffer text = {0};
    if (json_object_update(claims, kept) || json_write(claims, &text))
        out->failed = STATUS_NO_MEMORY;
    base64_encode(SLICE("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"), BASE64_URL, out);
    buffer_put_byte(out, '.');
    base64_encode(buffer_view(&text), BASE64_URL, out);
    buffer_put_byte(out, '.');
}

void standin_jwt_make(slice value, const secret_list *others, buffer *out) {
    OWNED(json_decref) json_t *kept = public_claims(value, others);
    size_t start = buffer_length(out), rest = 0;
    // No base64 is one longer than a multiple of four. A longer id takes up that character.
    for (size_t id_length = ID_LEAST; id_length <= ID_LEAST + 1 && (!rest || rest % 4 == 1); id_length++) {
        buffer_truncate(out, start);
        put_signed_part(kept, id_length, out);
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
}
