#include "vault/store/certificate.h"

#include "base/random.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#define CA_LIFETIME DAYS(3650)
// For clients whose clocks are behind.
#define BACKDATING DAYS(1)

// The longest common name (RFC 5280, appendix A.1), and the size of a SubjectPublicKeyInfo with a named curve
// and an uncompressed point.
enum { COMMON_NAME_MAX = 64, P256_PUBLIC_KEY_SIZE = 91 };

DEFINE_OWNED(X509, X509_free)
DEFINE_OWNED(X509_EXTENSION, X509_EXTENSION_free)
DEFINE_OWNED(EVP_PKEY, EVP_PKEY_free)
DEFINE_OWNED(BIO, BIO_free)
DEFINE_OWNED(BIGNUM, BN_free)

struct issuer {
    EVP_PKEY *key;
    X509 *certificate;
};

typedef struct {
    int id;
    const char *value;
} extension;

// What tells one certificate from another.
typedef struct {
    const char *common_name;
    EVP_PKEY *key;
    milliseconds now, lifetime;
    const extension *extensions; // ends with {0}
} profile;

static status failure_openssl(const char *doing) {
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return failure(STATUS_SYSTEM, "cannot %s: %s", doing, reason ? reason : "OpenSSL gave no reason");
}

static bool set_random_serial(X509 *certificate) {
    uint8_t bytes[16];
    random_fill(bytes, sizeof bytes);
    bytes[0] = (bytes[0] & 0x3f) | 0x40; // positive, and never short
    OWNED(BN_free) BIGNUM *number = BN_bin2bn(bytes, sizeof bytes, NULL);
    return number && BN_to_ASN1_INTEGER(number, X509_get_serialNumber(certificate));
}

// Clients read a host's name from the subjectAltName, so one that is too long here is left out.
static bool set_subject(X509 *certificate, const char *common_name) {
    X509_NAME *name = X509_get_subject_name(certificate);
    return X509_NAME_add_entry_by_NID(name, NID_organizationName, MBSTRING_ASC, (const uint8_t *)"stile", -1,
                                      -1, 0) &&
           (strlen(common_name) > COMMON_NAME_MAX ||
            X509_NAME_add_entry_by_NID(name, NID_commonName, MBSTRING_ASC, (const uint8_t *)common_name, -1,
                                       -1, 0));
}

static bool add_extensions(X509 *certificate, X509 *signer, const extension *each) {
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, signer, certificate, NULL, NULL, 0);
    for (; each->value; each++) {
        OWNED(X509_EXTENSION_free)
        X509_EXTENSION *made = X509V3_EXT_nconf_nid(NULL, &context, each->id, each->value);
        if (!made || !X509_add_ext(certificate, made, -1))
            return false;
    }
    return true;
}

// With no `signer`, the certificate signs itself. NULL on failure.
static X509 *make_certificate(const profile *wanted, const issuer *signer) {
    OWNED(X509_free) X509 *made = X509_new();
    X509 *parent = signer ? signer->certificate : made;
    bool done = made && X509_set_version(made, X509_VERSION_3) && set_random_serial(made) &&
                set_subject(made, wanted->common_name) &&
                X509_set_issuer_name(made, X509_get_subject_name(parent)) &&
                ASN1_TIME_set(X509_getm_notBefore(made), (wanted->now - BACKDATING) / 1000) &&
                ASN1_TIME_set(X509_getm_notAfter(made), (wanted->now + wanted->lifetime) / 1000) &&
                X509_set_pubkey(made, wanted->key) && add_extensions(made, parent, wanted->extensions) &&
                X509_sign(made, signer ? signer->key : wanted->key, EVP_sha256()) > 0;
    return done ? TAKE(made) : NULL;
}

static slice memory_view(BIO *memory) {
    char *data = NULL;
    long length = BIO_get_mem_data(memory, &data);
    return (slice){data, (size_t)length};
}

status certificate_make_ca(secret_value **key, char **certificate) {
    static const extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
        {0},
    };
    // Trust stores look a CA up by its name, so two of stile's must not share one.
    char name[] = "stile CA ........";
    random_text(strchr(name, '.'), 8, SLICE("0123456789abcdef"));
    OWNED(EVP_PKEY_free) EVP_PKEY *pair = EVP_EC_gen("P-256");
    profile wanted = {name, pair, clock_wall(), CA_LIFETIME, extensions};
    OWNED(X509_free) X509 *made = pair ? make_certificate(&wanted, NULL) : NULL;
    OWNED(BIO_free) BIO *key_text = BIO_new(BIO_s_secmem()), *certificate_text = BIO_new(BIO_s_mem());
    if (!made || !key_text || !certificate_text || !PEM_write_bio_X509(certificate_text, made) ||
        !PEM_write_bio_PrivateKey(key_text, pair, NULL, NULL, 0, NULL, NULL))
        return failure_openssl("make the CA");
    OWNED(free) char *copy = text_copy(memory_view(certificate_text));
    if (!copy)
        return failure_memory();
    TRY(secret_value_new(memory_view(key_text), key));
    *certificate = TAKE(copy);
    return STATUS_OK;
}

status issuer_new(const secret_value *ca_key, const char *ca_certificate, issuer **out) {
    slice key = secret_value_expose(ca_key);
    OWNED(BIO_free) BIO *key_text = BIO_new_mem_buf(key.data, (int)key.length);
    OWNED(BIO_free) BIO *certificate_text = BIO_new_mem_buf(ca_certificate, -1);
    OWNED(issuer_free) issuer *self = calloc(1, sizeof *self);
    if (!self || !key_text || !certificate_text)
        return failure_memory();
    self->key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, NULL);
    self->certificate = PEM_read_bio_X509(certificate_text, NULL, NULL, NULL);
    if (!self->key || !self->certificate || !X509_check_private_key(self->certificate, self->key))
        return failure_openssl("load the CA");
    *out = TAKE(self);
    return STATUS_OK;
}

// The worker is not trusted, so its bytes reach the ASN.1 parser only if all but the point are as expected
// (RFC 5480): a SEQUENCE of id-ecPublicKey with prime256v1, and a BIT STRING of an uncompressed point.
static EVP_PKEY *read_p256_key(slice encoded) {
    slice start = SLICE("\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01"
                        "\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00\x04");
    if (encoded.length != P256_PUBLIC_KEY_SIZE || !slice_starts_with(encoded, start))
        return NULL;
    const uint8_t *cursor = (const uint8_t *)encoded.data;
    return d2i_PUBKEY(NULL, &cursor, P256_PUBLIC_KEY_SIZE);
}

status issuer_sign(issuer *self, const host *name, slice public_key, milliseconds now, buffer *out) {
    OWNED(EVP_PKEY_free) EVP_PKEY *key = read_p256_key(public_key);
    if (!key) {
        ERR_clear_error();
        return failure(STATUS_REFUSED, "a certificate is signed only for a P-256 key");
    }
    // A host cannot inject a second name here: it has no comma, and no colon outside an IPv6 address.
    char alternative[sizeof "DNS:" + HOST_MAX];
    text_format(alternative, sizeof alternative, "%s:%s", name->is_address ? "IP" : "DNS", name->text);
    const extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
        {NID_subject_alt_name, alternative},
        {0},
    };
    OWNED(X509_free)
    X509 *leaf = make_certificate(&(profile){name->text, key, now, LEAF_LIFETIME, extensions}, self);
    uint8_t *encoded = NULL;
    int length = leaf ? i2d_X509(leaf, &encoded) : 0;
    if (length <= 0)
        return failure_openssl("sign a certificate");
    buffer_put(out, slice_bytes(encoded, (size_t)length));
    OPENSSL_free(encoded);
    return buffer_status(out);
}

void issuer_free(issuer *self) {
    if (!self)
        return;
    EVP_PKEY_free(self->key);
    X509_free(self->certificate);
    free(self);
}
