#include "check.h"

#include "base/pack.h"
#include "proxy/wire/client_hello.h"
#include "proxy/wire/dns.h"
#include "proxy/wire/http1_body.h"
#include "proxy/wire/sniff.h"

static status read_request(const char *text, http_head *out) {
    slice section = {0};
    TRY(http1_find_section(slice_of(text), &(size_t){0}, &section));
    return http1_read_request(section, out);
}

TEST(doubtful_requests_are_refused) {
    static const char *const cases[][2] = {
        {"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n", "both"},
        {"Content-Length: 1\r\nContent-Length: 1\r\n", "more than one"},
        {"Content-Length: +1\r\n", "not a number"},
        {"Content-Length: 18446744073709551617\r\n", "not a number"},
        {"Transfer-Encoding: chunked,\r\n", "chunked"},
        {"Transfer-Encoding: gzip, chunked\r\n", "chunked"},
        {"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n", "more than one"},
        {"Host: b.test\r\n", "more than one"},
        {"A: 1\nB: 2\r\n", "bare LF"},
        {"A: 1\rB: 2\r\n", "control"},
        {"A: 1\r\n 2\r\n", "folded"},
        {"A : 1\r\n", "name"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[256];
        text_format(text, sizeof text, "POST / HTTP/1.1\r\nHost: a.test\r\n%s\r\n", cases[i][0]);
        CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
        assert_fails(read_request(text, &head), cases[i][1]);
    }
}

TEST(a_request_is_written_afresh) {
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    assert_ok(read_request(
        "PUT http://a.test?q HTTP/1.1\r\nhost: a.test\r\nConnection: X-Hop, close\r\nx-hop: 1\r\n"
        "Proxy-Authorization: Basic eA==\r\ncontent-length: 007\r\nX-Kept: \t a b \r\n\r\n",
        &head));
    assert_true(head.closes);
    CLEANUP(buffer_free) buffer out = {0};
    http1_write_head(&head, http1_framing_of(&head), NULL, &out);
    assert_slice(buffer_view(&out),
                 "PUT /?q HTTP/1.1\r\nHost: a.test\r\nContent-Length: 7\r\nX-Kept: a b\r\n\r\n");
}

TEST(options_for_a_whole_server_stay_so) {
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    assert_ok(read_request("OPTIONS http://a.test HTTP/1.1\r\nHost: a.test\r\n\r\n", &head));
    assert_slice(head.path, "*");
}

TEST(no_length_is_passed_on_where_none_may_be) {
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    assert_ok(
        http1_read_response(SLICE("HTTP/1.1 204 None\r\nContent-Length: 5\r\n\r\n"), SLICE("GET"), &head));
    CLEANUP(buffer_free) buffer out = {0};
    http1_write_head(&head, http1_framing_of(&head), NULL, &out);
    assert_slice(buffer_view(&out), "HTTP/1.1 204 None\r\n\r\n");
}

// Feeds `wire` in pieces of `step` bytes.
static status read_chunked(slice wire, size_t step, buffer *out, http_head *trailers) {
    http1_body body = http1_body_start(HTTP1_CHUNKED, 0);
    slice input = slice_head(wire, 0);
    while (body.state != BODY_DONE) {
        slice data = {0};
        status result = http1_body_peek(&body, &input, &data, trailers);
        if (result == STATUS_WAITING && wire.length)
            input.length += slice_take(&wire, step).length;
        else
            TRY(result);
        buffer_put(out, slice_take(&input, data.length));
        http1_body_consume(&body, data.length);
    }
    return STATUS_OK;
}

TEST(any_split_of_a_chunked_body_reads_alike) {
    slice wire = SLICE("3;x=y\r\nabc\r\nA\r\n0123\r\n6789\r\n0\r\nSum: 1\r\nContent-Length: 9\r\n\r\n");
    for (size_t step = 1; step <= wire.length; step++) {
        CLEANUP(buffer_free) buffer out = {0};
        CLEANUP(http_head_free) http_head trailers = HTTP_HEAD_EMPTY;
        assert_ok(read_chunked(wire, step, &out, &trailers));
        assert_slice(buffer_view(&out), "abc0123\r\n6789");
        assert_int_equal(trailers.field_count, 1);
        assert_slice(trailers.fields[0].value, "1");
    }
}

TEST(doubtful_chunks_are_refused) {
    static const char *const cases[] = {
        "\r\n",           "0x1\r\na\r\n",      "-1\r\n",       "1\na\r\n",
        "1\r\nab\r\n",    "1\r\na\n0\r\n\r\n", "1 x\r\na\r\n", "10000000000000001\r\na\r\n",
        "1;a\rb\r\na\r\n"};
    for (size_t i = 0; i < COUNT(cases); i++) {
        CLEANUP(buffer_free) buffer out = {0};
        CLEANUP(http_head_free) http_head trailers = HTTP_HEAD_EMPTY;
        assert_fails(read_chunked(slice_of(cases[i]), 1, &out, &trailers), "chunk");
    }
}

static void make_hello(slice name, int times, size_t record_size, buffer *out) {
    CLEANUP(buffer_free) buffer extensions = {0}, message = {0};
    for (int i = 0; i < times; i++) {
        pack_number(&extensions, 4, name.length + 5);
        pack_number(&extensions, 2, name.length + 3);
        pack_number(&extensions, 3, name.length);
        buffer_put(&extensions, name);
    }
    pack_number(&message, 4, 1 << 24 | (43 + buffer_length(&extensions)));
    buffer_put(&message, SLICE("\3\3"
                               "0123456789abcdef0123456789abcdef"
                               "\0"
                               "\0\2\x13\1"
                               "\1\0"));
    pack_number(&message, 2, buffer_length(&extensions));
    buffer_put(&message, buffer_view(&extensions));
    for (slice rest = buffer_view(&message); rest.length;) {
        buffer_put(out, SLICE("\x16\3\1"));
        pack_number(out, 2, size_min(rest.length, record_size));
        buffer_put(out, slice_take(&rest, record_size));
    }
}

TEST(a_hello_is_read_only_once_it_is_whole) {
    for (size_t record_size = 1; record_size < 70; record_size++) {
        CLEANUP(buffer_free) buffer wire = {0};
        make_hello(SLICE("A.test"), 1, record_size, &wire);
        bool named = false;
        host name;
        for (size_t length = 0; length < buffer_length(&wire); length++)
            assert_int_equal(client_hello_read(slice_head(buffer_view(&wire), length), &named, &name),
                             STATUS_WAITING);
        assert_ok(client_hello_read(buffer_view(&wire), &named, &name));
        assert_true(named);
        assert_string_equal(name.text, "a.test");
    }
}

TEST(a_hello_with_two_names_or_a_bad_one_is_refused) {
    CLEANUP(buffer_free) buffer twice = {0}, bad = {0};
    host name;
    make_hello(SLICE("a.test"), 2, 500, &twice);
    assert_fails(client_hello_read(buffer_view(&twice), &(bool){0}, &name), "malformed");
    make_hello(SLICE("a.test\0b.test"), 1, 500, &bad);
    assert_fails(client_hello_read(buffer_view(&bad), &(bool){0}, &name), "not valid");
}

TEST(protocols_are_told_apart) {
    assert_int_equal(sniff_protocol(SLICE("")), PROTOCOL_UNDECIDED);
    assert_int_equal(sniff_protocol(SLICE("GET /a HT")), PROTOCOL_UNDECIDED);
    assert_int_equal(sniff_protocol(SLICE("\x16\x03")), PROTOCOL_TLS);
    assert_int_equal(sniff_protocol(SLICE("GET /a HTTP/1.1\r\n")), PROTOCOL_HTTP1);
    assert_int_equal(sniff_protocol(SLICE("PRI * HTTP/2.0\r\n")), PROTOCOL_HTTP2);
    assert_int_equal(sniff_protocol(SLICE("SSH-2.0-x\r\n")), PROTOCOL_OTHER);
    assert_int_equal(sniff_protocol(SLICE("\0\0\0\x08")), PROTOCOL_OTHER);
}

#define DNS_QUESTION(name) "\2" name "\4test\0\0\x10\0\1"
#define DNS_RECORD "\xc0\x0c\0\x10\0\1\0\0\0\x3c\0\2\1x"

TEST(only_the_answers_to_the_same_dns_question_are_passed_on) {
    const slice asked = SLICE("\0\7\1\0\0\1\0\0\0\0\0\0" DNS_QUESTION("DB"));
    const struct {
        slice reply;
        bool is_passed;
    } cases[] = {
        {SLICE("\0\1\x81\x80\0\1\0\1\0\0\0\1" DNS_QUESTION("db") DNS_RECORD DNS_RECORD), true},
        {SLICE("\0\1\x81\x80\0\1\0\1\0\0\0\0" DNS_QUESTION("no") DNS_RECORD), false},
        {SLICE("\0\1\x81\x80\0\1\0\2\0\0\0\0" DNS_QUESTION("db") DNS_RECORD), false},
        {SLICE(""), false},
    };
    dns_query query;
    assert_int_equal(dns_read_query(asked, &query), STATUS_OK);
    for (size_t i = 0; i < COUNT(cases); i++) {
        CLEANUP(buffer_free) buffer answer = {0};
        dns_pass_answer(&query, cases[i].reply, &answer);
        slice sent = buffer_view(&answer);
        assert_true(slice_starts_with(sent, SLICE("\0\7")));
        assert_true(slice_equal(slice_after(sent, 6),
                                cases[i].is_passed ? SLICE("\0\1\0\0\0\0" DNS_QUESTION("DB") DNS_RECORD)
                                                   : SLICE("\0\0\0\0\0\0" DNS_QUESTION("DB"))));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doubtful_requests_are_refused),
        cmocka_unit_test(a_request_is_written_afresh),
        cmocka_unit_test(options_for_a_whole_server_stay_so),
        cmocka_unit_test(no_length_is_passed_on_where_none_may_be),
        cmocka_unit_test(any_split_of_a_chunked_body_reads_alike),
        cmocka_unit_test(doubtful_chunks_are_refused),
        cmocka_unit_test(a_hello_is_read_only_once_it_is_whole),
        cmocka_unit_test(a_hello_with_two_names_or_a_bad_one_is_refused),
        cmocka_unit_test(protocols_are_told_apart),
        cmocka_unit_test(only_the_answers_to_the_same_dns_question_are_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
