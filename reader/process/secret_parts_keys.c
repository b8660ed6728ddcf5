#include "reader/process/secret_parts.h"

#include "base/ascii.h"
#include "base/encoding.h"
#include "base/pack.h"

#include <openssl/err.h>
#include <openssl/x509.h>

enum { STRETCH_MIN = 24, PUBLIC_BYTES_MIN = 5, COMMENT_BYTES_MIN = 12 };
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

// A key that is being split. `offset` counts the digits before the line in hand.
typedef struct {
    slice bytes, public; // both empty if it could not be decoded
    size_t offset;
    buffer *out;
} private_key;

static void add_parts(const private_key *key, slice digits, size_t offset, const char *mark) {
    for (size_t left = (digits.length - 1) / DIGITS_MAX + 1; left; left--) {
        slice part = slice_take(&digits, digits.length / left);
        if (part.length >= DIGITS_MIN &&
            !(key->bytes.length && is_boilerplate(key->bytes, key->public, offset, part.length)))
            buffer_printf(key->out, "%s%.*s\n", mark, SLICE_ARGS(part));
        offset += part.length;
    }
}

// How many digits from this one on are of the public key or the comment. 0 unless it starts a group of four.
static size_t count_public_digits(const private_key *key, size_t digit) {
    slice rest = slice_after(key->bytes, digit / 4 * 3);
    if (digit % 4 || rest.length < PUBLIC_BYTES_MIN)
        return 0;
    if (rest.length >= COMMENT_BYTES_MIN &&
        slice_all(slice_head(rest, COMMENT_BYTES_MIN), is_comment_or_padding))
        return COMMENT_BYTES_MIN * 8 / 6;
    return slice_find(slice_head(key->public, PUBLIC_MAX), slice_head(rest, PUBLIC_BYTES_MIN)) ==
                   SLICE_NOWHERE
               ? 0
               : PUBLIC_BYTES_MIN * 8 / 6;
}

// If some of the line is public, each long stretch that is not becomes a part too, which may be found cut.
static void add_line(const private_key *key, slice line) {
    size_t start = 0;
    for (size_t at = 0; at <= line.length; at++) {
        size_t public = at < line.length ? count_public_digits(key, key->offset + at) : 0;
        if ((public || (start && at == line.length)) && at >= start + STRETCH_MIN)
            add_parts(key, slice_after(slice_head(line, at), start), key->offset + start, "");
        start = public ? size_max(start, at + public) : start;
    }
    add_parts(key, line, key->offset, start ? SECRET_PART_PARTLY_PUBLIC : "");
}

// The key is split at the file's line ends, so that a single line of it is recognized too.
static status add_key(slice body, buffer *out) {
    CLEANUP(buffer_free) buffer digits = {0}, bytes = {0}, public = {0};
    for (slice rest = body; rest.length;)
        buffer_put(&digits, take_digits(&rest));
    private_key key = {.bytes = SLICE(""), .out = out};
    if (base64_decode(buffer_view(&digits), &bytes))
        key.bytes = buffer_view(&bytes);
    put_public(key.bytes, &public);
    key.public = buffer_view(&public);
    for (slice line; (line = take_digits(&body)).length; key.offset += line.length)
        add_line(&key, line);
    TRY(buffer_status(&digits));
    TRY(buffer_status(&bytes));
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
