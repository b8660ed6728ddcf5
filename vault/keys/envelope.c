#include "vault/keys/envelope.h"

#include "base/pack.h"
#include "base/random.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#define MAGIC SLICE("stile vault\n")
enum { VERSION = 1, NONCE_SIZE = 12, TAG_SIZE = 16 };

DEFINE_OWNED(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

static const uint8_t *octets(slice bytes) {
    return (const uint8_t *)bytes.data;
}

// The checksum is not for security. It tells a damaged file from a wrong key, before anyone is asked
// for a key.
static bool checksum_holds(slice file) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    slice summed = slice_take(&file, file.length - sizeof digest);
    return SHA256(octets(summed), summed.length, digest) &&
           slice_equal(file, slice_bytes(digest, sizeof digest));
}

status envelope_parse(slice file, envelope *out) {
    unpacker reader = {.rest = file};
    bool is_vault = slice_skip(&reader.rest, MAGIC);
    uint64_t version = unpack_number(&reader, 2);
    if (is_vault && version > VERSION)
        return failure(
            STATUS_REFUSED,
            "it has format %u, which this version does not know; upgrade stile, or if it is damaged "
            "restore it from a backup",
            (unsigned)version);
    out->source = unpack_slice(&reader);
    out->parameters = unpack_slice(&reader);
    out->nonce = unpack_bytes(&reader, NONCE_SIZE);
    out->header = slice_head(file, file.length - reader.rest.length);
    size_t trailer = TAG_SIZE + SHA256_DIGEST_LENGTH;
    if (!is_vault || version != VERSION || reader.failed || reader.rest.length < trailer ||
        !checksum_holds(file))
        return failure(STATUS_REFUSED,
                       "it is damaged; restore it from a backup, or move it aside to start afresh");
    out->ciphertext = unpack_bytes(&reader, reader.rest.length - trailer);
    out->tag = unpack_bytes(&reader, TAG_SIZE);
    return STATUS_OK;
}

typedef enum { DECRYPT, ENCRYPT } direction;

// Takes in the header, then turns `in` into as many bytes at `out`. Buffers are capped far below INT_MAX.
static bool run_cipher(EVP_CIPHER_CTX *cipher, direction way, const secret_value *key, const envelope *parts,
                       slice in, uint8_t *out) {
    slice key_bytes = secret_value_expose(key);
    int length = 0;
    return cipher && key_bytes.length == VAULT_KEY_SIZE &&
           EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, octets(key_bytes), octets(parts->nonce),
                             way == ENCRYPT) &&
           EVP_CipherUpdate(cipher, NULL, &length, octets(parts->header), (int)parts->header.length) &&
           EVP_CipherUpdate(cipher, out, &length, octets(in), (int)in.length);
}

static status failure_cipher(void) {
    return failure(STATUS_SYSTEM, "OpenSSL cannot run AES-256-GCM; check its configuration");
}

status envelope_open(const envelope *self, const secret_value *key, buffer *out) {
    uint8_t *contents = (uint8_t *)buffer_reserve(out, self->ciphertext.length + 1);
    if (!contents)
        return buffer_status(out);
    OWNED(EVP_CIPHER_CTX_free) EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    if (!run_cipher(cipher, DECRYPT, key, self, self->ciphertext, contents) ||
        !EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, (void *)self->tag.data))
        return failure_cipher();
    if (EVP_CipherFinal_ex(cipher, contents, &(int){0}) <= 0) {
        explicit_bzero(contents, self->ciphertext.length);
        return failure(STATUS_REFUSED, "the key is wrong, or the file was altered");
    }
    buffer_commit(out, self->ciphertext.length);
    return STATUS_OK;
}

status envelope_seal(slice source, slice parameters, const secret_value *key, slice contents, buffer *out) {
    uint8_t nonce[NONCE_SIZE], digest[SHA256_DIGEST_LENGTH];
    random_fill(nonce, sizeof nonce);
    buffer_put(out, MAGIC);
    pack_number(out, 2, VERSION);
    pack_slice(out, source);
    pack_slice(out, parameters);
    buffer_put(out, slice_bytes(nonce, sizeof nonce));

    uint8_t *sealed = (uint8_t *)buffer_reserve(out, contents.length + TAG_SIZE);
    if (!sealed)
        return buffer_status(out);
    envelope parts = {.header = buffer_view(out), .nonce = slice_bytes(nonce, sizeof nonce)};
    OWNED(EVP_CIPHER_CTX_free) EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    if (!run_cipher(cipher, ENCRYPT, key, &parts, contents, sealed) ||
        !EVP_CipherFinal_ex(cipher, sealed, &(int){0}) ||
        !EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, sealed + contents.length))
        return failure_cipher();
    buffer_commit(out, contents.length + TAG_SIZE);

    if (!SHA256(octets(buffer_view(out)), buffer_length(out), digest))
        return failure_cipher();
    buffer_put(out, slice_bytes(digest, sizeof digest));
    return buffer_status(out);
}
