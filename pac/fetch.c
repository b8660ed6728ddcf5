// OpenSSL's own HTTP client is not used: it hides a cut body, and some releases take an error page for the
// file.
#include "pac/job.h"
#include "pac/steps.h"

#include "base/os/text_file.h"
#include "proxy/wire/http1_body.h"

#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/ssl.h>

// The process ends with the job, so nothing of OpenSSL's is freed.

enum { REDIRECTS_MAX = 5 };

typedef struct {
    int secure;
    char *host, *port, *path, *query;
} location;

static status unfetched(const char *cause) {
    return failure(STATUS_SYSTEM, "it could not be fetched (%s)", cause ? cause : "no answer");
}

// `url` may be a path on the same server.
static status move_to(location *self, slice url) {
    OWNED(free) char *text = text_copy(url);
    if (text && self->host && text[0] == '/' && text[1] != '/') {
        self->path = TAKE(text);
        self->query = NULL;
        return STATUS_OK;
    }
    int was_secure = self->secure;
    if (!text || !slice_contains(url, ':') ||
        !OSSL_HTTP_parse_url(text, &self->secure, NULL, &self->host, &self->port, NULL, &self->path,
                             &self->query, NULL))
        return failure(STATUS_INVALID, "its URL is malformed");
    return was_secure && !self->secure ? unfetched("a redirect leaves HTTPS") : STATUS_OK;
}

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

// Gives all that the server sends.
static status ask(const location *at, slice roots, buffer *answer, bool *ended_in_order) {
    CLEANUP(buffer_free) buffer server = {0}, request = {0};
    buffer_printf(&server, "%s:%s", at->host, at->port);
    bool usual_port = strcmp(at->port, at->secure ? "443" : "80") == 0, has_query = at->query && *at->query;
    buffer_printf(&request, "GET %s%s%s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", at->path,
                  has_query ? "?" : "", has_query ? at->query : "",
                  usual_port ? at->host : buffer_text(&server));
    TRY(buffer_status(&request));
    BIO *wire = BIO_new_connect(buffer_text(&server));
    if (wire && at->secure)
        wire = add_tls(wire, at->host, roots);
    if (!wire || BIO_puts(wire, buffer_text(&request)) <= 0)
        return unfetched(ERR_reason_error_string(ERR_peek_error()));
    char block[4096];
    int count = 0;
    while (!answer->failed && (count = BIO_read(wire, block, sizeof block)) > 0)
        buffer_put(answer, slice_bytes(block, (size_t)count));
    *ended_in_order = has_ended_in_order(wire, at->secure, count);
    return buffer_status(answer);
}

static status read_head(slice *answer, http_head *out) {
    size_t scanned = 0;
    slice section;
    TRY(http1_find_section(*answer, &scanned, &section));
    slice_take(answer, section.length);
    return http1_read_response(section, SLICE("GET"), out);
}

static status read_script(slice answer, bool ended_in_order, http_head *head, buffer *out) {
    CLEANUP(buffer_free) buffer saved = {.ceiling = PAC_SIZE_MAX};
    http1_body body = http1_body_start(http1_framing_of(head), head->length);
    status result;
    for (slice data; (result = http1_body_peek(&body, &answer, &data, head)) == STATUS_OK && data.length;) {
        buffer_put(&saved, slice_take(&answer, data.length));
        http1_body_consume(&body, data.length);
    }
    TRY(buffer_status(&saved));
    if (body.framing == HTTP1_UNTIL_CLOSE && !ended_in_order)
        return unfetched("it may have been cut short: it has no length, and its connection broke off. Have "
                         "the server send Content-Length, or name a copy in a file");
    if ((result && body.framing != HTTP1_UNTIL_CLOSE) || !buffer_length(&saved))
        return unfetched("it was cut short");
    return text_file_decode(buffer_view(&saved), out, NULL);
}

status pac_fetch(slice url, slice roots, buffer *out) {
    location at = {0};
    TRY(move_to(&at, url));
    for (int redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
        CLEANUP(buffer_free) buffer received = {.ceiling = (size_t)2 * PAC_SIZE_MAX};
        CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
        bool ended_in_order = false;
        TRY(ask(&at, roots, &received, &ended_in_order));
        slice answer = buffer_view(&received);
        if (read_head(&answer, &head))
            return unfetched("the answer is not HTTP");
        if (head.status == 200)
            return read_script(answer, ended_in_order, &head, out);
        const http_field *onward = http_head_find(&head, "Location");
        if (head.status / 100 != 3 || !onward)
            return failure(STATUS_SYSTEM, "it could not be fetched (the server answered %u)", head.status);
        TRY(move_to(&at, onward->value));
    }
    return unfetched("too many redirects");
}
