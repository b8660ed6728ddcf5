// Each allocation of a handshake fails in turn, against a server whose trusted certificate is for another
// name.
#include "proxy/net/tls.h"
#include "tests/unit/check.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

// The linker sends this program's calls of malloc and realloc here, and so those that stile makes for
// OpenSSL.
static size_t allocations_left; // until one fails, or 0 for none

static bool is_failing(void) {
    return allocations_left && --allocations_left == 0;
}

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_realloc(void *memory, size_t size) __asm__("__real_realloc");
void *failing_malloc(size_t size) __asm__("__wrap_malloc");
void *failing_realloc(void *memory, size_t size) __asm__("__wrap_realloc");

void *failing_malloc(size_t size) {
    return is_failing() ? NULL : real_malloc(size);
}

void *failing_realloc(void *memory, size_t size) {
    return is_failing() ? NULL : real_realloc(memory, size);
}

typedef struct {
    tls_roles roles;
    X509 *leaf; // for other.test, and its own root
    X509_STORE *roots;
} sides;

static void sides_prepare(sides *self) {
    assert_ok(tls_roles_prepare(&self->roles));
    X509 *leaf = self->leaf = X509_new();
    X509_EXTENSION *name = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, "DNS:other.test");
    self->roots = X509_STORE_new();
    assert_true(
        X509_set_version(leaf, X509_VERSION_3) && X509_add_ext(leaf, name, -1) &&
        X509_NAME_add_entry_by_txt(X509_get_subject_name(leaf), "O", MBSTRING_ASC, (const uint8_t *)"test",
                                   -1, -1, 0) &&
        X509_set_issuer_name(leaf, X509_get_subject_name(leaf)) &&
        X509_gmtime_adj(X509_getm_notBefore(leaf), -3600) &&
        X509_gmtime_adj(X509_getm_notAfter(leaf), 3600) && X509_set_pubkey(leaf, self->roles.leaf_key) &&
        X509_sign(leaf, self->roles.leaf_key, EVP_sha256()) && X509_STORE_add_cert(self->roots, leaf));
    X509_EXTENSION_free(name);
}

// Only the allocations of the side that dials are counted down in *left.
#define COUNTING(left, call)                                                                                 \
    ({                                                                                                       \
        allocations_left = *(left);                                                                          \
        status counted_ = (call);                                                                            \
        *(left) = allocations_left;                                                                          \
        allocations_left = 0;                                                                                \
        counted_;                                                                                            \
    })

static status shake_hands(const sides *self, slice wanted, size_t *left) {
    host name;
    BIO *near = NULL, *far = NULL;
    OWNED(SSL_free) SSL *dialler = NULL, *server = NULL;
    ERR_clear_error();
    assert_ok(host_parse(wanted, &name));
    TRY(COUNTING(left, tls_for_origin(&self->roles, &name, self->roots, OFFER_HTTP1, NULL, &dialler)));
    assert_ok(tls_for_client(&self->roles, self->leaf, &server));
    assert_true(BIO_new_bio_pair(&near, 0, &far, 0));
    SSL_set_bio(dialler, near, near);
    SSL_set_bio(server, far, far);
    for (int flight = 0; flight < 4; flight++) {
        status result = COUNTING(left, tls_handshake(dialler));
        if (result != STATUS_WAITING)
            return result;
        assert_int_equal(tls_handshake(server), STATUS_WAITING);
    }
    return STATUS_WAITING;
}

TEST(no_failed_allocation_lets_another_name_pass) {
    static loop events;
    static task damaged;
    static sides both;
    assert_ok(loop_init(&events));
    task_init(&damaged, &events, NULL);
    assert_ok(tls_load_library(&damaged));
    sides_prepare(&both);
    assert_ok(shake_hands(&both, SLICE("other.test"), &(size_t){0}));
    size_t number = 0;
    for (size_t left = 0; !left;) {
        left = ++number;
        status result = shake_hands(&both, SLICE("a.test"), &left);
        if (result == STATUS_OK || result == STATUS_WAITING)
            fail_msg("allocation %zu failed, and the handshake did not", number);
    }
    assert_true(number > 200);
    assert_fails(shake_hands(&both, SLICE("a.test"), &(size_t){0}), "mismatch");
    assert_ok(shake_hands(&both, SLICE("other.test"), &(size_t){0}));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_failed_allocation_lets_another_name_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
