#include "reader/process/secret_parts.h"

#include "base/ascii.h"
#include "base/encoding.h"
#include "base/pack.h"

#include <openssl/err.h>
#include <openssl/x509.h>

enum { DIGITS_MIN = 16, DIGITS_MAX = 40, ALGORITHM_WITHIN = 16 };
// Twice the public part of the largest RSA key. Each line is looked for in it, so a made-up key could take
// minutes.
enum { PUBLIC_MAX = 4096 };

DEFINE_OWNED(EVP_PKEY, EVP_PKEY_free)

static bool is_digit_or_padding(char c) {
    return ascii_is_alphanumeric(c) || c == '+' || c == '/' || c == '=';
}

// Skips the armour's own headers, and the checksum of OpenPGP.
static slice take_digits(slice *body) {
    while (body->length) {
        slice line = slice_trim(slice_cut(body, '\n'));
        if (line.length && line.data[0] != '=' && slice_all(line, is_digit_or_padding))
            return line;
    }
    return SLICE("");
}

// Appends the bytes of a private key that also appear in its public key or a certificate. For OpenSSH, that
// is all before the private section.
static void put_public(slice key, buffer *out) {
    unpacker openssh = {.rest = key};
    if (slice_skip(&openssh.rest, SLICE("openssh-key-v1\0"))) {
        for (int i = 0; i < 3; i++) // the cipher, the key derivation and its options
            unpack_slice(&openssh);
        unpack_number(&openssh, 4);
        unpack_slice(&openssh);
        if (!openssh.failed)
            buffer_put(out, slice_head(key, key.length - openssh.rest.length));
        return;
    }
    OWNED(EVP_PKEY_free)
    EVP_PKEY *parsed =
        d2i_AutoPrivateKey(NULL, &(const uint8_t *){(const uint8_t *)key.data}, (long)key.length);
    uint8_t *encoded = NULL;
    int length = parsed ? i2d_PUBKEY(parsed, &encoded) : 0;
    if (length > 0)
        buffer_put(out, slice_bytes(encoded, (size_t)length));
    OPENSSL_free(encoded);
    ERR_clear_error();
}

static bool is_comment_or_padding(char c) {
    return ascii_is_visible(c) || ascii_is_blank(c) || (uint8_t)c < 16;
}

static bool is_boilerplate(slice key, slice public, size_t first_digit, size_t digits) {
    slice bytes = slice_after(slice_head(key, (first_digit + digits) * 6 / 8), first_digit * 6 / 8);
    // RSA and elliptic-curve keys in PKCS #8 all start with their algorithm, under the arc 1.2.840.
    if (first_digit == 0 &&
        slice_find(slice_head(bytes, ALGORITHM_WITHIN), SLICE("\x2a\x86\x48")) != SLICE_NOWHERE)
        return true;
    return slice_find(slice_head(public, PUBLIC_MAX), bytes) != SLICE_NOWHERE ||
           slice_all(bytes, is_comment_or_padding);
}

// The key is split at the file's line ends, so that a single line of it is recognized too.
static status add_key(slice body, buffer *out) {
    CLEANUP(buffer_free) buffer digits = {0}, key = {0}, public = {0};
    for (slice rest = body; rest.length;)
        buffer_put(&digits, take_digits(&rest));
    bool is_readable = base64_decode(buffer_view(&digits), &key);
    put_public(buffer_view(&key), &public);
    size_t offset = 0;
    for (slice line; (line = take_digits(&body)).length;) {
        for (size_t left = (line.length - 1) / DIGITS_MAX + 1; left; left--) {
            slice part = slice_take(&line, line.length / left);
            if (part.length >= DIGITS_MIN &&
                !(is_readable &&
                  is_boilerplate(buffer_view(&key), buffer_view(&public), offset, part.length)))
                buffer_printf(out, "%.*s\n", SLICE_ARGS(part));
            offset += part.length;
        }
    }
    TRY(buffer_status(&digits));
    TRY(buffer_status(&key));
    return buffer_status(&public);
}

status secret_parts_of_keys(slice text, buffer *out, buffer *rest) {
    const slice opening = SLICE("-----BEGIN "), dashes = SLICE("-----");
    for (;;) {
        buffer_put(rest, slice_take(&text, slice_find(text, opening)));
        if (!slice_skip(&text, opening))
            return buffer_status(rest);
        slice label = slice_take(&text, slice_find(text, dashes));
        slice_skip(&text, dashes);
        slice body = slice_take(&text, slice_find(text, SLICE("-----END ")));
        if (slice_find(label, SLICE("PRIVATE KEY")) != SLICE_NOWHERE)
            TRY(add_key(body, out));
    }
}
