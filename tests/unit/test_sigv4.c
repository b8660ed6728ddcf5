// The expected signatures are AWS's own: from its Signature Version 4 test suite, and from the S3 API
// reference.
#include "base/encoding.h"
#include "proxy/filter/aws/signed_chunks.h"
#include "proxy/filter/aws/signing.h"
#include "tests/unit/secrets.h"
#include "vault/secret/kind_signing.h"

#define EMPTY_HASH "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define VANILLA "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"
#define STREAMED "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"
#define BLANK "0000000000000000000000000000000000000000000000000000000000000000"

// `lines` has "name:value\n" for each field.
static void sign(sigv4 *signer, const char *line, const char *lines, slice payload) {
    sigv4_field fields[16];
    size_t count = 0;
    for (slice rest = slice_of(lines); rest.length; count++) {
        fields[count].value = slice_cut(&rest, '\n');
        fields[count].name = slice_cut(&fields[count].value, ':');
    }
    slice path = slice_of(line), method = slice_cut(&path, ' ');
    CLEANUP(buffer_free) buffer header = {0};
    assert_ok(sigv4_sign_request(signer, SLICE("AKID"),
                                 &(sigv4_request){method, path, fields, count, payload}, &header));
}

TEST(the_test_suite) {
    static const struct {
        const char *line, *fields, *body, *signature;
    } cases[] = {
        {"GET /", "", "", VANILLA},
        {"GET /example1/example2/../..", "", "", VANILLA},
        {"GET /./", "", "", VANILLA},
        {"GET //", "", "", VANILLA},
        {"GET /?Param2=value2&Param1=value1", "", "",
         "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"},
        {"GET /?\xe1\x88\xb4=bar", "", "",
         "2cdec8eed098649ff3a119c94853b13c643bcf08f8b0a1d91e12c9027818dd04"},
        {"GET /", "My-Header1:value2\nMy-Header1:value2\nMy-Header1:value1", "",
         "c9d5ea9f3f72853aea855b47ea873832890dbdd183b4468f858259531a5138ea"},
        {"GET /", "My-Header1: value1\nMy-Header2: \"a   b   c\"", "",
         "acc3ed3afb60bb290fc8d2dd0098b9911fcaa05412b367055dee359757a9c736"},
        {"POST /", "", "", "5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b"},
        {"POST /", "Content-Type:application/x-www-form-urlencoded", "Param1=value1",
         "ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        sigv4 signer;
        sigv4_scope within = {SLICE("20150830T123600Z"), SLICE("us-east-1"), SLICE("service")};
        assert_ok(sigv4_begin(&signer, SLICE("wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"), &within));
        CLEANUP(buffer_free) buffer fields = {0}, hash = {0};
        buffer_printf(&fields, "X-Amz-Date:20150830T123600Z\nHost:example.amazonaws.com\n%s",
                      cases[i].fields);
        assert_ok(hex_encode_sha256(slice_of(cases[i].body), &hash));
        sign(&signer, cases[i].line, buffer_text(&fields), buffer_view(&hash));
        assert_string_equal(signer.signature, cases[i].signature);
    }
}

static sigv4 sign_for_s3(const char *line, const char *lines, const char *payload) {
    sigv4 signer;
    sigv4_scope within = {SLICE("20130524T000000Z"), SLICE("us-east-1"), SLICE("s3")};
    assert_ok(sigv4_begin(&signer, SLICE("wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"), &within));
    CLEANUP(buffer_free) buffer fields = {0};
    buffer_printf(&fields, "x-amz-date:20130524T000000Z\nx-amz-content-sha256:%s\n%s", payload, lines);
    sign(&signer, line, buffer_text(&fields), slice_of(payload));
    return signer;
}

#define BUCKET "host:examplebucket.s3.amazonaws.com\n"

TEST(the_examples_of_s3) {
    sigv4 signer = sign_for_s3("GET /test.txt", BUCKET "range:bytes=0-9", EMPTY_HASH);
    assert_string_equal(signer.signature, "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
    signer = sign_for_s3("PUT /test$file.text",
                         BUCKET "date:Fri, 24 May 2013 00:00:00 GMT\nx-amz-storage-class:REDUCED_REDUNDANCY",
                         "44ce7dd67c959e0d3524ffac1771dfbba87d2b6b4b4e99e42034a8b803f8b072");
    assert_string_equal(signer.signature, "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
    signer = sign_for_s3("GET /?lifecycle", BUCKET, EMPTY_HASH);
    assert_string_equal(signer.signature, "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
    signer = sign_for_s3("GET /?max-keys=2&prefix=J", BUCKET, EMPTY_HASH);
    assert_string_equal(signer.signature, "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
}

// Three chunks, and a trailer if there is a fourth signature.
static void put_example_body(const char *const signatures[4], buffer *out) {
    static const size_t sizes[] = {65536, 1024, 0};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        buffer_printf(out, "%zx;chunk-signature=%s\r\n", sizes[i], signatures[i]);
        for (size_t n = 0; n < sizes[i]; n++)
            buffer_put_byte(out, 'a');
        buffer_put_text(out, sizes[i] ? "\r\n" : "");
    }
    if (signatures[3])
        buffer_printf(out, "x-amz-checksum-crc32c:sOO8/Q==\r\nx-amz-trailer-signature:%s\r\n", signatures[3]);
    buffer_put_text(out, "\r\n");
}

static status sign_body(sigv4 signer, bool has_trailers, slice body, size_t step, buffer *out) {
    CLEANUP(signed_chunks_free) signed_chunks chunks = {.has_trailers = has_trailers};
    slice ready;
    while (body.length)
        for (slice piece = slice_take(&body, step); piece.length; buffer_put(out, ready))
            TRY(signed_chunks_next(&chunks, &signer, &piece, &ready));
    TRY(signed_chunks_finish(&chunks, &signer, &ready));
    buffer_put(out, ready);
    return STATUS_OK;
}

static void check_body(const sigv4 *signer, const char *const signatures[4]) {
    CLEANUP(buffer_free) buffer given = {0}, expected = {0};
    put_example_body((const char *[]){BLANK, BLANK, BLANK, signatures[3] ? BLANK : NULL}, &given);
    put_example_body(signatures, &expected);
    for (size_t step = 1; step < 200000; step *= 7) {
        CLEANUP(buffer_free) buffer sent = {0};
        assert_ok(sign_body(*signer, signatures[3] != NULL, buffer_view(&given), step, &sent));
        assert_true(slice_equal(buffer_view(&sent), buffer_view(&expected)));
    }
}

#define CHUNKED                                                                                              \
    "host:s3.amazonaws.com\ncontent-encoding:aws-chunked\nx-amz-decoded-content-length:66560\nx-amz-"        \
    "storage-class:REDUCED_REDUNDANCY\n"

TEST(the_streamed_examples_in_pieces_of_any_size) {
    const char *line = "PUT /examplebucket/chunkObject.txt";
    sigv4 signer = sign_for_s3(line, CHUNKED "content-length:66824", STREAMED);
    assert_string_equal(signer.signature, "4f232c4386841ef735655705268965c44a0e4690baa4adea153f7db9fa80a0a9");
    check_body(&signer,
               (const char *[]){"ad80c730a21e5b8d04586a2213dd63b9a0e99e0e2307b0ade35a65485a288648",
                                "0055627c9e194cb4542bae2aa5492e3c1575bbb81b612b7d234b86a503ef5497",
                                "b6c6ea8a5354eaf15b3cb7646744f4275b71ea724fed81ceb9323e279d449df9", NULL});
    signer = sign_for_s3(line, CHUNKED "x-amz-trailer:x-amz-checksum-crc32c", STREAMED "-TRAILER");
    assert_string_equal(signer.signature, "106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e");
    check_body(&signer, (const char *[]){"b474d8862b1487a5145d686f57f013e54db672cee1c953b3010fb58501ef5aa2",
                                         "1c1344b170168f8e65b41376b44b20fe354e373826ccbbe2c1d40a8cae51e5c7",
                                         "2ca2aba2005185cf7159c6277faf83795951dd77a3a99e6e65d5c9f85863f992",
                                         "d81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435"});
}

TEST(malformed_chunks_are_named) {
    static const char *const cases[][2] = {
        {"1\r\na\r\n", "chunk header"},
        {"g;chunk-signature=" BLANK "\r\n", "chunk size"},
        {"200001;chunk-signature=" BLANK "\r\n", "over 2 MiB"},
        {"1;chunk-signature=" BLANK "\r\nabc", "malformed chunk"},
        {"1;chunk-signature=" BLANK "\r\na\r\n", "before its last chunk"},
        {"0;chunk-signature=" BLANK "\r\n\r\nmore", "ending"},
    };
    sigv4 signer = sign_for_s3("PUT /a", BUCKET, STREAMED);
    CLEANUP(buffer_free) buffer sent = {0};
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(sign_body(signer, false, slice_of(cases[i][0]), 5, &sent), cases[i][1]);
}

TEST(a_gateway_gets_no_signature_for_another_service) {
    secret_list list = {0};
    assert_ok(aws_keys_mark(add_secret(&list, "AWS_ACCESS_KEY_ID", VALUE, STANDIN, "*.example.com")));
    OWNED(credentials_free) credentials *secrets = index_secrets(&list);
    authority to;
    assert_ok(authority_parse(SLICE("a.execute-api.example.com"), 443, &to));
    CLEANUP(http_head_free) http_head request = HTTP_HEAD_EMPTY;
    request.path = SLICE("/");
    assert_ok(
        http_head_add(&request, SLICE("Authorization"),
                      SLICE("AWS4-HMAC-SHA256 Credential=" STANDIN "/20130524/us-east-1/sts/aws4_request")));
    CLEANUP(outbound_notes_free) outbound_notes notes = {0};
    signing *made = NULL;
    refusal why = {0};
    assert_int_equal(signing_begin(secrets, &to, &request, &notes, &made, &why), STATUS_REFUSED);
    assert_non_null(strstr(why.cause, "API Gateway"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_test_suite),
        cmocka_unit_test(the_examples_of_s3),
        cmocka_unit_test(the_streamed_examples_in_pieces_of_any_size),
        cmocka_unit_test(malformed_chunks_are_named),
        cmocka_unit_test(a_gateway_gets_no_signature_for_another_service),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
