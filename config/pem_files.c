#include "config/pem_files.h"

#include <openssl/err.h>
#include <openssl/pem.h>

DEFINE_OWNED(BIO, BIO_free)
DEFINE_OWNED(X509, X509_free)

status pem_copy_certificates(slice pem, buffer *out) {
    OWNED(BIO_free) BIO *from = BIO_new_mem_buf(pem.data, (int)pem.length);
    OWNED(BIO_free) BIO *to = BIO_new(BIO_s_mem());
    if (!from || !to)
        return failure_memory();
    ERR_clear_error();
    for (bool more = true; more;) {
        static char no_passphrase[] = "";
        OWNED(X509_free) X509 *certificate = PEM_read_bio_X509(from, NULL, NULL, no_passphrase);
        more = certificate && PEM_write_bio_X509(to, certificate);
    }
    bool ended = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    ERR_clear_error();
    char *copied = NULL;
    long length = BIO_get_mem_data(to, &copied);
    if (!ended || length <= 0)
        return failure(STATUS_INVALID, "it must hold whole certificates in PEM form (BEGIN CERTIFICATE)");
    buffer_put(out, (slice){copied, (size_t)length});
    return buffer_status(out);
}

status pem_check_identity(slice pem) {
    static char no_passphrase[] = "";
    OWNED(BIO_free) BIO *from = BIO_new_mem_buf(pem.data, (int)pem.length);
    OWNED(X509_free) X509 *certificate = from ? PEM_read_bio_X509(from, NULL, NULL, no_passphrase) : NULL;
    EVP_PKEY *key =
        certificate && BIO_reset(from) > 0 ? PEM_read_bio_PrivateKey(from, NULL, NULL, no_passphrase) : NULL;
    bool is_pair = key && X509_check_private_key(certificate, key);
    EVP_PKEY_free(key);
    ERR_clear_error();
    return is_pair ? STATUS_OK
                   : failure(STATUS_INVALID,
                             "it must hold a certificate and its key, in PEM form and not encrypted");
}
