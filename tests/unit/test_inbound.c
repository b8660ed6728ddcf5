#include "base/random.h"
#include "proxy/filter/redact/coding.h"
#include "proxy/filter/redact/inbound.h"
#include "tests/unit/secrets.h"

#define ZLIB_CONST
#include <brotli/encode.h>
#include <zlib.h>
#include <zstd.h>

#define ALL_ASKED (~0U)
#define LEAKY "{\"echo\": \"" VALUE "\", \"echo\": 1}"

enum { ROOM = 1 << 20 };

// The last is deflate without its wrapper.
static const char *const codings[] = {"gzip", "x-gzip", "deflate", "br", "zstd", "Deflate"};
static credentials *secrets;

static void encode(const char *name, slice plain, buffer *out) {
    uint8_t *room = (uint8_t *)buffer_reserve(out, ROOM);
    const uint8_t *bytes = (const uint8_t *)plain.data;
    size_t length = ROOM;
    if (name[0] == 'b') {
        assert_true(BrotliEncoderCompress(4, 22, BROTLI_MODE_GENERIC, plain.length, bytes, &length, room));
    } else if (name[0] == 'z') {
        length = ZSTD_compress(room, ROOM, bytes, plain.length, 3);
    } else {
        z_stream stream = {
            .next_in = bytes, .avail_in = (uInt)plain.length, .next_out = room, .avail_out = ROOM};
        int window = name[0] == 'd' ? 15 : name[0] == 'D' ? -15 : 31;
        assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY), Z_OK);
        assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
        length = stream.total_out;
        deflateEnd(&stream);
    }
    buffer_commit(out, length);
}

static http_head response_in(const char *name) {
    http_head head = HTTP_HEAD_EMPTY;
    head.status = 200;
    head.has_body = true;
    assert_ok(http_head_add(&head, SLICE("Content-Encoding"), slice_of(name)));
    return head;
}

static status pump(body_filter *filter, slice body, size_t piece, buffer *all) {
    slice out;
    while (body.length) {
        slice in = slice_take(&body, piece);
        do {
            TRY(body_filter_next(filter, &in, &out));
            assert_true(out.length <= 128 << 10);
            buffer_put(all, out);
        } while (in.length || out.length);
    }
    do {
        TRY(body_filter_finish(filter, &out));
        buffer_put(all, out);
    } while (out.length);
    return STATUS_OK;
}

static status relay(const char *name, coding_set asked, slice body, size_t piece, buffer *all) {
    CLEANUP(http_head_free) http_head head = response_in(name);
    body_filter *filter;
    buffer_clear(all);
    TRY(body_filter_new(secrets, asked, &head, &filter));
    status result = pump(filter, body, piece, all);
    body_filter_free(filter);
    return result;
}

TEST(a_coding_that_was_asked_for_is_decoded) {
    for (size_t i = 0; i < COUNT(codings); i++) {
        CLEANUP(buffer_free) buffer coded = {0};
        CLEANUP(buffer_free) buffer all = {0};
        encode(codings[i], SLICE(LEAKY), &coded);
        for (size_t piece = 1; piece <= buffer_length(&coded); piece++) {
            assert_ok(relay(codings[i], ALL_ASKED, buffer_view(&coded), piece, &all));
            assert_slice(buffer_view(&all), "{\"echo\": \"" STANDIN "\", \"echo\": 1}");
        }
    }
}

TEST(a_value_is_found_across_members_and_frames) {
    for (size_t i = 0; i < 2; i++) {
        const char *name = i ? "zstd" : "gzip";
        CLEANUP(buffer_free) buffer coded = {0};
        CLEANUP(buffer_free) buffer all = {0};
        encode(name, slice_head(SLICE(VALUE), 9), &coded);
        encode(name, slice_after(SLICE(VALUE), 9), &coded);
        assert_ok(relay(name, ALL_ASKED, buffer_view(&coded), ROOM, &all));
        assert_slice(buffer_view(&all), STANDIN);
    }
}

static void check_nothing_escaped(const char *name, slice released, size_t clean_length) {
    decoder *reader;
    slice plain;
    size_t length = 0;
    assert_ok(decoder_new(coding_named(slice_of(name)), 0, &reader));
    do {
        assert_ok(decoder_next(reader, &released, &plain));
        length += plain.length;
    } while (plain.length);
    assert_true(length <= clean_length);
    assert_true(decoder_undecoded(reader) < 16); // headers, and nothing of a block
    decoder_free(reader);
}

TEST(another_coding_passes_unchanged_or_aborts_in_time) {
    enum { CLEAN = 300000 };
    CLEANUP(buffer_free) buffer plain = {0};
    random_text(buffer_reserve(&plain, CLEAN), CLEAN, SLICE("abcdefg \n"));
    buffer_commit(&plain, CLEAN);
    buffer_put_text(&plain, VALUE " and more");
    for (size_t i = 0; i < COUNT(codings); i++) {
        CLEANUP(buffer_free) buffer clean = {0};
        CLEANUP(buffer_free) buffer leaky = {0};
        CLEANUP(buffer_free) buffer all = {0};
        encode(codings[i], slice_head(buffer_view(&plain), CLEAN), &clean);
        encode(codings[i], buffer_view(&plain), &leaky);
        for (size_t piece = 1; piece < ROOM; piece *= 97) {
            assert_ok(relay(codings[i], 0, buffer_view(&clean), piece, &all));
            assert_true(slice_equal(buffer_view(&all), buffer_view(&clean)));
            assert_fails(relay(codings[i], 0, buffer_view(&leaky), piece, &all), "secret's value");
            assert_true(buffer_length(&all) > 0);
            check_nothing_escaped(codings[i], buffer_view(&all), CLEAN);
        }
    }
}

TEST(a_value_in_a_skipped_frame_aborts) {
    CLEANUP(buffer_free) buffer all = {0};
    assert_fails(relay("zstd", 0, SLICE("\x50\x2a\x4d\x18\x23\0\0\0" VALUE), 1, &all), "secret's value");
    assert_true(buffer_length(&all) <= 8);
}

TEST(a_value_in_a_file_name_is_found_across_a_pause) {
    for (size_t cut = 1; cut < strlen(VALUE); cut++) {
        CLEANUP(http_head_free) http_head head = response_in("gzip");
        CLEANUP(buffer_free) buffer first = {0}, all = {0};
        body_filter *filter;
        encode("gzip", SLICE("a message\n"), &first);
        buffer_put(&first, slice_head(SLICE("\x1f\x8b\x08\x08\0\0\0\0\0\0" VALUE), 10 + cut));
        assert_ok(body_filter_new(secrets, 0, &head, &filter));
        slice in = buffer_view(&first), out;
        assert_ok(body_filter_next(filter, &in, &out));
        buffer_put(&all, out);
        assert_ok(body_filter_pause(filter, &out));
        buffer_put(&all, out);
        assert_fails(pump(filter, slice_after(SLICE(VALUE), cut), 1, &all), "secret's value");
        assert_true(slice_equal(buffer_view(&all), buffer_view(&first)));
        body_filter_free(filter);
    }
}

TEST(an_unreadable_body_is_an_error) {
    CLEANUP(buffer_free) buffer all = {0};
    for (size_t i = 0; i < 2 * COUNT(codings); i++) {
        const char *name = codings[i / 2];
        coding_set asked = i % 2 ? ALL_ASKED : 0;
        CLEANUP(buffer_free) buffer coded = {0};
        assert_ok(relay(name, asked, SLICE(""), 1, &all));
        encode(name, SLICE("some harmless text\n"), &coded);
        for (size_t cut = 1; cut < buffer_length(&coded); cut++)
            assert_fails(relay(name, asked, slice_head(buffer_view(&coded), cut), 5, &all), "cut short");
        buffer_put_text(&coded, "trailing garbage");
        assert_fails(relay(name, asked, buffer_view(&coded), ROOM, &all), "cannot be read");
    }
    assert_fails(relay("compress", ALL_ASKED, SLICE("x"), 1, &all), "Content-Encoding");
    assert_fails(relay("gzip, br", ALL_ASKED, SLICE("x"), 1, &all), "Content-Encoding");
    CLEANUP(http_head_free) http_head part = response_in("gzip");
    body_filter *filter;
    part.status = 206;
    assert_fails(body_filter_new(secrets, 0, &part, &filter), "range");
}

TEST(a_bomb_streams_or_meets_a_limit) {
    enum { FRAME = 4 << 20 };
    OWNED(free) char *zeros = calloc(1, FRAME);
    CLEANUP(buffer_free) buffer coded = {0};
    CLEANUP(buffer_free) buffer all = {0};
    encode("zstd", slice_bytes(zeros, FRAME), &coded);
    assert_ok(relay("zstd", ALL_ASKED, buffer_view(&coded), ROOM, &all));
    assert_int_equal(buffer_length(&all), FRAME);
    for (size_t i = 0; i < 20; i++)
        encode("zstd", slice_bytes(zeros, FRAME), &coded);
    assert_fails(relay("zstd", 0, buffer_view(&coded), ROOM, &all), "expands too far");
}

TEST(a_head_describes_the_decoded_body) {
    CLEANUP(http_head_free) http_head head = response_in("gzip");
    body_filter *filter;
    head.has_body = false;
    head.length = 70;
    head.reason = SLICE("Bad " VALUE);
    assert_ok(http_head_add(&head, SLICE("Content-Digest"), SLICE("x")));
    assert_ok(http_head_add(&head, SLICE("ETag"), SLICE("\"" VALUE "\"")));
    assert_ok(http_head_add(&head, SLICE(RETIRED), SLICE("x")));
    assert_ok(inbound_redact_head(secrets, &head));
    assert_ok(body_filter_new(secrets, ALL_ASKED, &head, &filter));
    assert_true(!filter && head.length == HTTP_NO_LENGTH && head.field_count == 2);
    assert_slice(head.reason, "Bad " STANDIN);
    assert_slice(head.fields[0].value, "W/\"" STANDIN "\"");
    assert_slice(head.fields[1].name, STANDIN);
}

static coding_set negotiate(const credentials *known, const char *beside, const char *offer,
                            const char *sent) {
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    coding_set asked;
    assert_ok(http_head_add(&head, slice_of(beside), SLICE("x")));
    assert_ok(http_head_add(&head, SLICE("Accept-Encoding"), slice_of(offer)));
    assert_ok(inbound_negotiate(known, &head, &asked));
    assert_slice(http_head_find(&head, "accept-encoding")->value, sent);
    return asked;
}

TEST(only_readable_codings_are_asked_for) {
    assert_int_equal(negotiate(secrets, "A", "dcb, br;q=0.5,gzip; q=0.0, *", "br;q=0.5"),
                     1U << CODING_BROTLI);
    assert_int_equal(negotiate(secrets, "Accept-Encoding", "compress", "identity"), 0);
    assert_int_equal(negotiate(secrets, "Range", "gzip", "identity"), 0);
}

TEST(without_secrets_nothing_is_touched) {
    OWNED(credentials_free) credentials *none = index_secrets(&(secret_list){0});
    CLEANUP(http_head_free) http_head head = response_in("compress");
    body_filter *filter;
    negotiate(none, "Range", "compress", "compress");
    assert_ok(body_filter_new(none, ALL_ASKED, &head, &filter));
    assert_null(filter);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_coding_that_was_asked_for_is_decoded),
        cmocka_unit_test(a_value_is_found_across_members_and_frames),
        cmocka_unit_test(another_coding_passes_unchanged_or_aborts_in_time),
        cmocka_unit_test(a_value_in_a_skipped_frame_aborts),
        cmocka_unit_test(a_value_in_a_file_name_is_found_across_a_pause),
        cmocka_unit_test(an_unreadable_body_is_an_error),
        cmocka_unit_test(a_bomb_streams_or_meets_a_limit),
        cmocka_unit_test(a_head_describes_the_decoded_body),
        cmocka_unit_test(only_readable_codings_are_asked_for),
        cmocka_unit_test(without_secrets_nothing_is_touched),
    };
    secret_list list = {0};
    add_usual_secret(&list);
    secrets = index_secrets(&list);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    credentials_free(secrets);
    return failures;
}
