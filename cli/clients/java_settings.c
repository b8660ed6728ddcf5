#include "cli/clients/java_settings.h"

#include "base/os/terminal.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

// Java ignores a certificate that lacks this attribute of Oracle's.
#define TRUSTED_KEY_USAGE "2.16.840.1.113894.746875.1.1"
#define STORE_OPTION "-Djavax.net.ssl.trustStore="

typedef STACK_OF(PKCS12_SAFEBAG) bag_stack;
typedef STACK_OF(PKCS7) safe_stack;

static void bags_free(bag_stack **bags) {
    sk_PKCS12_SAFEBAG_pop_free(*bags, PKCS12_SAFEBAG_free);
}

static void safes_free(safe_stack **safes) {
    sk_PKCS7_pop_free(*safes, PKCS7_free);
}

DEFINE_OWNED(BIO, BIO_free)
DEFINE_OWNED(X509, X509_free)
DEFINE_OWNED(PKCS12, PKCS12_free)

static bool add_root(bag_stack **bags, X509 *root, size_t number) {
    char alias[32];
    text_format(alias, sizeof alias, "root-%zu", number);
    PKCS12_SAFEBAG *bag = PKCS12_add_cert(bags, root);
    // With a length of -1, OpenSSL takes the value as an object of the given type.
    const void *any_usage = OBJ_nid2obj(NID_anyExtendedKeyUsage);
    return bag && PKCS12_add_friendlyname_asc(bag, alias, -1) &&
           PKCS12_add1_attr_by_txt(bag, TRUSTED_KEY_USAGE, V_ASN1_OBJECT, any_usage, -1);
}

static bool add_roots(bag_stack **bags, slice pem) {
    OWNED(BIO_free) BIO *input = BIO_new_mem_buf(pem.data, (int)pem.length);
    for (size_t number = 0; input && !BIO_eof(input); number++) {
        OWNED(X509_free) X509 *root = PEM_read_bio_X509(input, NULL, NULL, NULL);
        if (root && !add_root(bags, root, number))
            return false;
    }
    ERR_clear_error();
    return *bags != NULL;
}

status java_trust_store(slice pem, buffer *out) {
    CLEANUP(bags_free) bag_stack *bags = NULL;
    CLEANUP(safes_free) safe_stack *safes = NULL;
    OWNED(PKCS12_free) PKCS12 *store = NULL;
    if (add_roots(&bags, pem) && PKCS12_add_safe(&safes, bags, -1, 0, NULL))
        store = PKCS12_add_safes(safes, 0);
    uint8_t *bytes = NULL;
    int length = store ? i2d_PKCS12(store, &bytes) : 0;
    if (length <= 0)
        return failure(STATUS_SYSTEM, "OpenSSL cannot make a trust store for Java; check its configuration");
    buffer_put(out, slice_bytes(bytes, (size_t)length));
    OPENSSL_free(bytes);
    return buffer_status(out);
}

static bool is_space(char c) {
    return slice_contains(SLICE(" \t\r\n"), c);
}

// As the JVM splits them: either kind of quote keeps spaces, and there are no escapes. Empty at the end.
static slice next_option(slice *options) {
    while (options->length && is_space(options->data[0]))
        slice_take(options, 1);
    size_t length = 0;
    for (char quote = 0; length < options->length && (quote || !is_space(options->data[length])); length++) {
        char c = options->data[length];
        if (c == quote)
            quote = 0;
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
    }
    return slice_take(options, length);
}

static void put_quoted(slice text, buffer *out) {
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        if (c == '"')
            buffer_put_text(out, "'\"'");
        else if (c == '\'' || is_space(c))
            buffer_printf(out, "\"%c\"", c);
        else
            buffer_put_byte(out, c);
    }
}

static bool sets_the_same(slice options, slice option) {
    slice name = slice_cut(&option, '=');
    for (slice each; (each = next_option(&options)).length;)
        if (slice_equal(slice_cut(&each, '='), name))
            return true;
    return false;
}

static void put_own_options(const authority *proxy, const file_path *store, buffer *out) {
    buffer_printf(out, "-Dhttp.proxyHost=%s -Dhttp.proxyPort=%u ", proxy->host.text, proxy->port);
    buffer_printf(out, "-Dhttps.proxyHost=%s -Dhttps.proxyPort=%u ", proxy->host.text, proxy->port);
    buffer_put_text(out, "-Dhttp.nonProxyHosts=localhost|127.0.0.1|[::1] ");
    buffer_put_text(out, "-Djavax.net.ssl.trustStoreType=PKCS12 " STORE_OPTION);
    put_quoted(slice_of(store->text), out);
}

status java_options(slice existing, const authority *proxy, const file_path *store, buffer *out) {
    CLEANUP(buffer_free) buffer own = {0};
    put_own_options(proxy, store, &own);
    TRY(buffer_status(&own));
    for (slice option; (option = next_option(&existing)).length;) {
        if (!sets_the_same(buffer_view(&own), option))
            buffer_printf(out, "%.*s ", SLICE_ARGS(option));
        else if (slice_skip(&option, SLICE(STORE_OPTION)) &&
                 slice_find(option, SLICE("/trust/")) == SLICE_NOWHERE)
            terminal_notice(
                "Java's trust store %.*s is replaced; to keep its roots, name them in SSL_CERT_FILE",
                SLICE_ARGS(option));
    }
    buffer_put(out, buffer_view(&own));
    return buffer_status(out);
}
