#include "pac/job.h"
#include "pac/steps.h"

#include "base/text_file.h"

#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/ssl.h>

// The process ends with the job, so nothing here is freed.

typedef struct {
    SSL_CTX *context;
    char *name;
} server;

static BIO *add_tls(BIO *plain, void *argument, int connecting, int wants_tls) {
    const server *wanted = argument;
    if (!connecting || !wants_tls)
        return plain;
    BIO *layer = BIO_new_ssl(wanted->context, 1);
    SSL *tls = NULL;
    if (!layer || !BIO_get_ssl(layer, &tls) || !SSL_set1_host(tls, wanted->name) ||
        !SSL_set_tlsext_host_name(tls, wanted->name))
        return NULL;
    return BIO_push(layer, plain);
}

static status prepare(server *out, const char *url, slice roots) {
    out->context = SSL_CTX_new(TLS_client_method());
    if (!out->context || !url ||
        !OSSL_HTTP_parse_url(url, NULL, NULL, &out->name, NULL, NULL, NULL, NULL, NULL))
        return failure(STATUS_INVALID, "its URL is malformed");
    SSL_CTX_set_verify(out->context, SSL_VERIFY_PEER, NULL);
    BIO *pem = BIO_new_mem_buf(roots.length ? roots.data : "", (int)roots.length);
    for (X509 *root = NULL; pem && (root = PEM_read_bio_X509(pem, NULL, NULL, NULL));)
        X509_STORE_add_cert(SSL_CTX_get_cert_store(out->context), root);
    ERR_clear_error();
    return STATUS_OK;
}

status pac_fetch(slice url, slice roots, buffer *out) {
    server wanted = {0};
    OWNED(free) char *text = text_copy(url);
    TRY(prepare(&wanted, text, roots));
    BIO *body = OSSL_HTTP_get(text, "", "", NULL, NULL, add_tls, &wanted, 0, NULL, NULL, 0, PAC_SIZE_MAX, 0);
    CLEANUP(buffer_free) buffer saved = {.ceiling = PAC_SIZE_MAX};
    char block[4096];
    for (int count = 0; body && !saved.failed &&
                        ((count = BIO_read(body, block, sizeof block)) > 0 || BIO_should_retry(body));)
        buffer_put(&saved, slice_bytes(block, count > 0 ? (size_t)count : 0));
    TRY(buffer_status(&saved));
    const char *cause = ERR_reason_error_string(ERR_peek_error());
    if (!buffer_length(&saved))
        return failure(STATUS_SYSTEM, "it could not be fetched (%s)", cause ? cause : "no answer");
    return text_file_decode(buffer_view(&saved), out, NULL);
}
