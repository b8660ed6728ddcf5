#include "proxy/filter/aws/sigv4.h"

#include "base/ascii.h"
#include "base/encoding.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

enum { DAY_LENGTH = 8 };

static status failure_digest(void) {
    return failure(STATUS_SYSTEM, "OpenSSL cannot compute SHA-256; check its configuration");
}

// `key` may be `out`.
static status authenticate(slice key, slice text, uint8_t out[SIGV4_KEY_SIZE]) {
    uint8_t code[SIGV4_KEY_SIZE];
    if (!HMAC(EVP_sha256(), key.data, (int)key.length, (const uint8_t *)text.data, text.length, code, NULL))
        return failure_digest();
    bytes_copy(out, SIGV4_KEY_SIZE, slice_bytes(code, sizeof code));
    OPENSSL_cleanse(code, sizeof code);
    return STATUS_OK;
}

static bool is_word_character(char c) {
    return ascii_is_alphanumeric(c) || c == '-' || c == '_';
}

static bool is_word(slice text) {
    return text.length && text.length <= SIGV4_WORD_MAX && slice_all(text, is_word_character);
}

static bool is_time(slice text) {
    return text.length == SIGV4_TIME_LENGTH && slice_all(slice_take(&text, DAY_LENGTH), ascii_is_digit) &&
           slice_skip(&text, SLICE("T")) && slice_all(slice_take(&text, strlen("hhmmss")), ascii_is_digit) &&
           slice_is(text, "Z");
}

status sigv4_begin(sigv4 *self, slice secret_key, const sigv4_scope *within) {
    if (!is_time(within->time))
        return failure(STATUS_INVALID, "its X-Amz-Date is not written like 20130524T000000Z");
    if (!is_word(within->region) || !is_word(within->service))
        return failure(STATUS_INVALID, "its credential scope names no valid region and service");
    slice day = slice_head(within->time, DAY_LENGTH);
    text_format(self->time, sizeof self->time, "%.*s", SLICE_ARGS(within->time));
    text_format(self->scope, sizeof self->scope, "%.*s/%.*s/%.*s/" SIGV4_SCOPE_END, SLICE_ARGS(day),
                SLICE_ARGS(within->region), SLICE_ARGS(within->service));
    self->is_s3 = slice_list_has(SLICE("s3,s3-object-lambda,s3-outposts,s3express"), within->service);

    CLEANUP(buffer_free) buffer first = {0};
    buffer_put_text(&first, "AWS4");
    buffer_put(&first, secret_key);
    TRY(buffer_status(&first));
    slice key = buffer_view(&first);
    for (slice rest = slice_of(self->scope); rest.length; key = slice_bytes(self->key, sizeof self->key))
        TRY(authenticate(key, slice_cut(&rest, '/'), self->key));
    return STATUS_OK;
}

// Every string to sign starts alike and ends in a hash. `between` is whole lines.
static status sign(sigv4 *self, const char *algorithm, slice between, slice hashed) {
    CLEANUP(buffer_free) buffer text = {0}, hex = {0};
    buffer_printf(&text, "%s\n%s\n%s\n%.*s", algorithm, self->time, self->scope, SLICE_ARGS(between));
    TRY(hex_encode_sha256(hashed, &text));
    uint8_t code[SIGV4_KEY_SIZE];
    TRY(authenticate(slice_bytes(self->key, sizeof self->key), buffer_view(&text), code));
    hex_encode(slice_bytes(code, sizeof code), &hex);
    text_format(self->signature, sizeof self->signature, "%s", buffer_text(&hex));
    return buffer_status(&hex);
}

status sigv4_sign_request(sigv4 *self, slice key_id, const sigv4_request *request, buffer *out) {
    CLEANUP(buffer_free) buffer names = {0}, canonical = {0};
    TRY(sigv4_canonical(request, self->is_s3, &names, &canonical));
    TRY(sign(self, SIGV4_ALGORITHM, SLICE(""), buffer_view(&canonical)));
    buffer_printf(out, SIGV4_ALGORITHM " Credential=%.*s/%s, SignedHeaders=%s, Signature=%s",
                  SLICE_ARGS(key_id), self->scope, buffer_text(&names), self->signature);
    return buffer_status(out);
}

status sigv4_sign_chunk(sigv4 *self, slice data) {
    CLEANUP(buffer_free) buffer between = {0};
    buffer_printf(&between, "%s\n", self->signature);
    TRY(hex_encode_sha256(SLICE(""), &between));
    buffer_put_byte(&between, '\n');
    TRY(buffer_status(&between));
    return sign(self, SIGV4_ALGORITHM "-PAYLOAD", buffer_view(&between), data);
}

status sigv4_sign_trailers(sigv4 *self, slice lines) {
    char between[sizeof self->signature + 1];
    text_format(between, sizeof between, "%s\n", self->signature);
    return sign(self, SIGV4_ALGORITHM "-TRAILER", slice_of(between), lines);
}

void sigv4_wipe(sigv4 *self) {
    OPENSSL_cleanse(self, sizeof *self);
}
