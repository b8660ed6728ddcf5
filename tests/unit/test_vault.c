#include "tests/unit/check.h"
#include "vault/keys/key_source.h"
#include "vault/store/certificate.h"
#include "vault/store/contents.h"
#include "vault/store/rotation.h"
#include "vault/store/vault.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

static secret *add(secret_list *all, const char *value) {
    secret *added = NULL;
    assert_ok(secret_list_add(all, &added));
    added->name = text_copy(SLICE("KEY"));
    assert_ok(rotation_set_value(added, all, slice_of(value), 1));
    return added;
}

TEST(a_standin_has_the_shape_of_its_value) {
    static const struct {
        const char *value, *prefix, *alphabet;
        size_t length;
    } cases[] = {
        {"0123456789abcdef0123456789abcdef", "", "0123456789abcdef", 32},
        {"sk-or-v1-0123456789abcdef0123", "sk-or-v1-", "0123456789abcdef", 29},
        {"AKIAMADEUPMADEUP2345", "AKIA", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 20},
        {"sk-\"/+ %", "", "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", 16},
    };
    CLEANUP(secret_list_free) secret_list all = {0};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const secret *made = add(&all, cases[i].value);
        assert_slice(slice_bytes(made->standin, made->public_length), cases[i].prefix);
        assert_int_equal(strlen(made->standin), cases[i].length);
        assert_int_equal(strspn(made->standin + made->public_length, cases[i].alphabet),
                         cases[i].length - made->public_length);
        assert_string_not_equal(made->standin, cases[i].value);
    }
}

TEST(rotation_keeps_the_last_few_values) {
    CLEANUP(secret_list_free) secret_list all = {0};
    secret *key = add(&all, "ghp_0123456789abcdef0123");
    const char *const values[] = {"two", "three", "four", "five", "five"};
    for (size_t i = 0; i < COUNT(values); i++)
        assert_ok(rotation_set_value(key, &all, slice_of(values[i]), 2));
    assert_int_equal(key->retired_count, RETIRED_MAX);
    assert_slice(secret_value_expose(key->retired[0]), "two");
    assert_slice(secret_value_expose(key->value), "five");
    assert_int_equal(key->public_length, 0);
}

TEST(a_projects_secret_hides_the_users) {
    CLEANUP(secret_list_free) secret_list all = {0};
    add(&all, "the user's");
    add(&all, "the project's")->project = text_copy(SLICE("/p"));
    const char *name = all.items[0].name;
    assert_ptr_equal(secret_list_choose(&all, name, "/p", "/p"), &all.items[1]);
    assert_ptr_equal(secret_list_choose(&all, name, "/p2", "/p2"), &all.items[0]);
    assert_ptr_equal(secret_list_choose(&all, name, "/worktree", "/p"), &all.items[1]);
}

static status rewrite(const char *in_secret, const char *in_vault, buffer *out) {
    CLEANUP(buffer_free) buffer text = {0};
    buffer_printf(&text,
                  "{\"secrets\":[{\"name\":\"K\",\"value\":\"dg==\",\"standin\":\"s\"%s}],"
                  "\"ca_key\":\"aw==\",\"ca_certificate\":\"c\",\"audit_key\":\"YQ==\"%s}",
                  in_secret, in_vault);
    CLEANUP(contents_free) vault_contents contents = {0};
    TRY(contents_parse(buffer_view(&text), &contents));
    return contents_write(&contents, out);
}

TEST(what_a_later_version_wrote_is_kept_or_refused) {
    CLEANUP(buffer_free) buffer text = {0};
    assert_ok(rewrite(",\"notes\":{\"used\":1},\"places\":[\"json:/a\",\"path\"]", ",\"notes\":{\"seen\":2}",
                      &text));
    assert_non_null(strstr(buffer_text(&text), "{\"used\":1}"));
    assert_non_null(strstr(buffer_text(&text), "{\"seen\":2}"));
    assert_non_null(strstr(buffer_text(&text), "[\"json:/a\",\"path\"]"));
    assert_fails(rewrite(",\"until\":1", "", &text), "\"until\"");
    assert_fails(rewrite(",\"pins\":[{\"host\":\"a.test\",\"client\":1}]", "", &text), "\"client\"");
    assert_fails(rewrite(",\"pins\":[{\"host\":\"a.test\",\"path\":[]}]", "", &text), "upgrade");
    assert_fails(rewrite("", ",\"clients\":[]", &text), "\"clients\"");
}

TEST(the_details_of_each_kind_survive_a_rewrite) {
    static const char *const kept[] = {"\"part\":\"key_id\"", "\"region\":[1]", "\"ttl\":5000",
                                       "\"command\":[\"pass\",\"k\"]"};
    CLEANUP(buffer_free) buffer text = {0};
    assert_ok(rewrite(",\"signing\":{\"scheme\":\"aws-sigv4\",\"part\":\"key_id\",\"region\":[1]},"
                      "\"source\":{\"ttl\":5000,\"command\":[\"pass\",\"k\"]}",
                      "", &text));
    for (size_t i = 0; i < COUNT(kept); i++)
        assert_non_null(strstr(buffer_text(&text), kept[i]));
}

TEST(each_write_has_a_fresh_nonce) {
    OWNED(secret_value_free) secret_value *key = NULL;
    assert_ok(key_generate(&key));
    CLEANUP(buffer_free) buffer first = {0}, second = {0};
    assert_ok(envelope_seal(SLICE("file"), SLICE(""), key, SLICE("same"), &first));
    assert_ok(envelope_seal(SLICE("file"), SLICE(""), key, SLICE("same"), &second));
    assert_false(slice_equal(buffer_view(&first), buffer_view(&second)));
}

TEST(values_outgrow_the_secure_heap_and_leave_room_in_it) {
    static char large[SECRET_VALUE_MAX];
    secret_value *values[300];
    secret_memory_init();
    for (size_t i = 0; i < COUNT(values); i++)
        assert_ok(secret_value_new(slice_bytes(large, sizeof large), &values[i]));
    void *for_a_handshake = OPENSSL_secure_malloc(32);
    assert_true(CRYPTO_secure_allocated(values[0]) && CRYPTO_secure_allocated(for_a_handshake));
    OPENSSL_secure_free(for_a_handshake);
    for (size_t i = 0; i < COUNT(values); i++)
        secret_value_free(values[i]);
}

static status sign(const vault_contents *ca, const host *name, const char *curve, buffer *out) {
    OWNED(issuer_free) issuer *signer = NULL;
    TRY(issuer_new(ca->ca_key, ca->ca_certificate, &signer));
    EVP_PKEY *key = EVP_EC_gen(curve);
    uint8_t encoded[256], *end = encoded;
    size_t length = (size_t)i2d_PUBKEY(key, &end);
    EVP_PKEY_free(key);
    return issuer_sign(signer, name, slice_bytes(encoded, length), clock_wall(), out);
}

static int verify_strictly(const char *ca_certificate, slice encoded, const host *name) {
    BIO *text = BIO_new_mem_buf(ca_certificate, -1);
    const uint8_t *cursor = (const uint8_t *)encoded.data;
    X509 *root = PEM_read_bio_X509(text, NULL, NULL, NULL),
         *leaf = d2i_X509(NULL, &cursor, (long)encoded.length);
    X509_STORE *roots = X509_STORE_new();
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    assert_true(X509_STORE_add_cert(roots, root) && X509_STORE_CTX_init(check, roots, leaf, NULL));
    X509_VERIFY_PARAM *wanted = X509_STORE_CTX_get0_param(check);
    X509_VERIFY_PARAM_set_flags(wanted, X509_V_FLAG_X509_STRICT);
    X509_VERIFY_PARAM_set_purpose(wanted, X509_PURPOSE_SSL_SERVER);
    X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    assert_true(name->is_address ? X509_VERIFY_PARAM_set1_ip_asc(wanted, name->text)
                                 : X509_VERIFY_PARAM_set1_host(wanted, name->text, 0));
    int error = X509_verify_cert(check) == 1 ? X509_V_OK : X509_STORE_CTX_get_error(check);
    X509_STORE_CTX_free(check);
    X509_STORE_free(roots);
    X509_free(leaf);
    X509_free(root);
    BIO_free(text);
    return error;
}

TEST(leaves_pass_strict_verification) {
    CLEANUP(contents_free) vault_contents ca = {0};
    assert_ok(contents_make(&ca));
    const char *const names[] = {
        "a.test", "127.0.0.1", "::1",
        "a-label-that-is-rather-long.and-another-that-is-longer-still.beyond-64.a.test"};
    for (size_t i = 0; i < COUNT(names); i++) {
        host name;
        CLEANUP(buffer_free) buffer leaf = {0};
        assert_ok(host_parse(slice_of(names[i]), &name));
        assert_fails(sign(&ca, &name, "P-384", &leaf), "P-256");
        assert_ok(sign(&ca, &name, "P-256", &leaf));
        assert_int_equal(verify_strictly(ca.ca_certificate, buffer_view(&leaf), &name), X509_V_OK);
    }
}

TEST(the_sample_of_format_1_gives_its_values) {
    home where = {.data = {FIXTURES "/vault-1/file"}};
    OWNED(vault_close) vault *store = NULL;
    assert_ok(vault_open(&where, VAULT_EXISTING, &store));
    CLEANUP(secret_list_free) secret_list secrets = {0};
    assert_ok(vault_secrets_for(store, &(home){.project = {"/p"}, .repository = {"/p"}}, &secrets));
    assert_int_equal(secrets.count, 1);
    assert_slice(secret_value_expose(secrets.items[0].value), "made-up-second-value");
    assert_slice(secret_value_expose(secrets.items[0].retired[0]), "made-up-first-value");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_standin_has_the_shape_of_its_value),
        cmocka_unit_test(rotation_keeps_the_last_few_values),
        cmocka_unit_test(a_projects_secret_hides_the_users),
        cmocka_unit_test(what_a_later_version_wrote_is_kept_or_refused),
        cmocka_unit_test(the_details_of_each_kind_survive_a_rewrite),
        cmocka_unit_test(each_write_has_a_fresh_nonce),
        cmocka_unit_test(values_outgrow_the_secure_heap_and_leave_room_in_it),
        cmocka_unit_test(leaves_pass_strict_verification),
        cmocka_unit_test(the_sample_of_format_1_gives_its_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
