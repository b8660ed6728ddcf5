// OpenSSL's own HTTP client is not used: it hides a cut body, and some releases take an error page
// for the file.
#include "pac/job.h"
#include "pac/steps.h"

#include "base/os/child.h"
#include "base/os/syscall_filter.h"
#include "base/os/text_file.h"
#include "pac/response.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

// The process ends with the job, so nothing of OpenSSL's is freed.

enum { REDIRECTS_MAX = 5 };

static BIO *add_tls(BIO *plain, char *name, slice roots) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context)
        return NULL;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_clear_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF); // which the system's settings may have set
    BIO *pem = BIO_new_mem_buf(roots.length ? roots.data : "", (int)roots.length);
    for (X509 *root = NULL; pem && (root = PEM_read_bio_X509(pem, NULL, NULL, NULL));)
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root);
    ERR_clear_error();
    BIO *layer = BIO_new_ssl(context, 1);
    SSL *tls = NULL;
    if (!layer || !BIO_get_ssl(layer, &tls) || !SSL_set1_host(tls, name) ||
        !SSL_set_tlsext_host_name(tls, name))
        return NULL;
    return BIO_push(layer, plain);
}

// `last` is what the last read returned. In TLS, only close_notify shows that the server meant to end.
static bool has_ended_in_order(BIO *wire, bool secure, int last) {
    SSL *tls = NULL;
    return secure ? BIO_get_ssl(wire, &tls) && SSL_get_error(tls, last) == SSL_ERROR_ZERO_RETURN : last == 0;
}

typedef struct {
    pac_location at;
    slice roots;
} download;

static status failure_openssl(void) {
    return pac_failure_unfetched(ERR_reason_error_string(ERR_peek_error()));
}

// In a child, which connects and then enters its sandbox before it reads the server's first byte.
static status ask(const void *context, buffer *out) {
    const download *self = context;
    const pac_location *at = &self->at;
    buffer server = {0}, request = {0}, received = {.ceiling = (size_t)2 * PAC_SIZE_MAX};
    buffer_printf(&server, "%s:%s", at->host, at->port);
    bool usual_port = strcmp(at->port, at->is_secure ? "443" : "80") == 0;
    buffer_printf(&request, "GET %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", at->target,
                  usual_port ? at->host : buffer_text(&server));
    TRY(buffer_status(&request));
    BIO *wire = BIO_new_connect(buffer_text(&server));
    if (!wire || BIO_do_connect(wire) <= 0 ||
        (at->is_secure && !(wire = add_tls(wire, (char *)at->host, self->roots))))
        return failure_openssl();
    (void)!text_file_prepare(); // without it only UTF-16 fails, and says why
    TRY(syscall_filter_enter(&(syscall_profile){"read write", .report = -1}));
    if (BIO_puts(wire, buffer_text(&request)) <= 0)
        return failure_openssl();
    char block[4096];
    int count = 0;
    while (!received.failed && (count = BIO_read(wire, block, sizeof block)) > 0)
        buffer_put(&received, slice_bytes(block, (size_t)count));
    TRY(buffer_status(&received));
    return pac_response_read(at, buffer_view(&received), has_ended_in_order(wire, at->is_secure, count), out);
}

status pac_fetch(slice url, slice roots, buffer *out) {
    download self = {.roots = roots};
    CLEANUP(buffer_free) buffer answer = {0};
    TRY(pac_location_pack(NULL, url, &answer));
    for (int redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
        CLEANUP(buffer_free) buffer location = answer;
        answer = (buffer){0};
        bool was_secure = self.at.is_secure;
        TRY(pac_location_unpack(buffer_view(&location), &self.at));
        if (was_secure && !self.at.is_secure)
            return pac_failure_unfetched("a redirect leaves HTTPS");
        status result = child_ask(ask, &self, &answer);
        TRY(result == STATUS_WAITING ? pac_failure_unfetched("its process died") : result);
        uint64_t kind = unpack_number(&(unpacker){.rest = buffer_view(&answer)}, 1);
        buffer_consume(&answer, size_min(buffer_length(&answer), 1));
        if (kind == PAC_RESPONSE_SCRIPT) {
            buffer_put(out, buffer_view(&answer));
            return buffer_status(out);
        }
    }
    return pac_failure_unfetched("too many redirects");
}
