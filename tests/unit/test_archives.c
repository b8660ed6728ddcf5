#include "proxy/filter/redact/stream_redactor.h"

#include "base/encoding.h"
#include "tests/unit/guarding.h"

#define ZLIB_CONST
#include <zlib.h>

enum { BARE = -MAX_WBITS, ZLIB = MAX_WBITS, GZIP = MAX_WBITS + 16 };
enum { STORED = 0, DEFLATED = 8, BZIP2 = 12, ENCRYPTED = 1, HAS_DESCRIPTOR = 8 };

static void put_deflated(slice text, int window, buffer *out) {
    z_stream stream = {.next_in = (const Bytef *)text.data, .avail_in = (uInt)text.length};
    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY), Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, text.length);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    buffer_commit(out, stream.total_out);
    deflateEnd(&stream);
}

static void put_noise(size_t count, buffer *out) {
    for (uint32_t state = 1; count; count--)
        buffer_put_byte(out, (char)((state = state * 1664525 + 1013904223) >> 24));
}

// Its sizes are all 0, as before a data descriptor.
static void put_entry(slice text, char flags, char method, buffer *out) {
    char header[30] = {'P', 'K', 3, 4, 20, 0, flags, 0, method, [26] = 4, [28] = 2};
    buffer_put(out, slice_bytes(header, sizeof header));
    buffer_put_text(out, "name++");
    if (method == DEFLATED)
        put_deflated(text, BARE, out);
    else
        buffer_put(out, text);
}

typedef void packer(slice text, buffer *out);

static void as_gzip(slice text, buffer *out) {
    put_deflated(text, GZIP, out);
}

static void as_loose_object(slice text, buffer *out) {
    put_deflated(text, ZLIB, out);
}

static void as_zip(slice text, buffer *out) {
    put_entry(SLICE("first"), HAS_DESCRIPTOR, DEFLATED, out);
    put_entry(SLICE("second"), HAS_DESCRIPTOR, STORED, out);
    put_entry(text, HAS_DESCRIPTOR, DEFLATED, out);
    buffer_put_text(out, "PK\5\6");
}

static void as_stored_zip(slice text, buffer *out) {
    put_entry(text, 0, STORED, out);
    buffer_put_text(out, "PK\5\6");
}

static void after_a_damaged_entry(slice text, buffer *out) {
    put_entry(SLICE("first"), 0, DEFLATED, out);
    buffer_edit(out)[36] |= 6; // no such kind of block
    as_zip(text, out);
}

static void among_false_signatures(slice text, buffer *out) {
    buffer_put(out, SLICE("--edge\r\nPACKAGE H4sI \x1f\x8b\x08\xff PACK\0\0\0\2\0\0\0\1\0 PK\3\4 PPK"));
    char machine_code[30] = {'P', 'K', 3, 4, 0x0f, 0x05, 0x27, 0x0a, [26] = 1};
    buffer_put(out, slice_bytes(machine_code, sizeof machine_code));
    as_gzip(text, out);
    buffer_put_text(out, "\r\n--edge--P");
}

static void as_push(slice text, buffer *out) {
    buffer_put(out, SLICE("0000PACK\0\0\0\2\0\0\0\2\x15"));
    put_deflated(SLICE("first"), ZLIB, out);
    buffer_put_text(out, "\xb5\x82\x01");
    put_deflated(text, ZLIB, out);
    put_noise(20, out);
}

// Each instruction inserts seven bytes, so no match lies within one.
static void put_delta(slice base, slice text, buffer *out) {
    CLEANUP(buffer_free) buffer delta = {0};
    buffer_put_text(&delta, "\x85\x01\x85\x81\x01\x91\x07\x09");
    for (slice piece; (piece = slice_take(&text, 7)).length; buffer_put(&delta, piece))
        buffer_put_byte(&delta, (char)piece.length);
    buffer_put(out, SLICE("0000PACK\0\0\0\2\0\0\0\1"));
    buffer_put(out, base);
    put_deflated(buffer_view(&delta), ZLIB, out);
}

static void as_offset_delta(slice text, buffer *out) {
    put_delta(SLICE("\xe5\x01\x81\x02"), text, out);
}

static void as_sha1_delta(slice text, buffer *out) {
    put_delta(SLICE("\x75twenty bytes of hash"), text, out);
}

static void as_sha256_delta(slice text, buffer *out) {
    put_delta(SLICE("\x75the hash is thirty-two bytes now"), text, out);
}

static void wrap(packer *outer, packer *inner, slice text, buffer *out) {
    CLEANUP(buffer_free) buffer packed = {0};
    inner(text, &packed);
    outer(buffer_view(&packed), out);
}

static void as_base64_in_json(slice text, buffer *out) {
    CLEANUP(buffer_free) buffer digits = {0};
    base64_encode(text, BASE64_STANDARD, &digits);
    buffer_put_text(out, "{\"file\": \"");
    for (size_t i = 0; i < buffer_length(&digits); i++) {
        char digit = buffer_view(&digits).data[i];
        buffer_put_text(out, digit == '/' ? "\\/" : digit == '+' ? "\\u002B" : (char[]){digit, 0});
        buffer_put_text(out, i % 76 == 75 ? "\\n" : "");
    }
    buffer_put_text(out, "\"}");
}

static void as_zip_in_base64(slice text, buffer *out) {
    wrap(as_base64_in_json, as_zip, text, out);
}

static void as_zip_in_a_push(slice text, buffer *out) {
    wrap(as_push, as_zip, text, out);
}

static void as_gzip_in_a_stored_zip(slice text, buffer *out) {
    wrap(as_stored_zip, as_gzip, text, out);
}

static packer *const packers[] = {
    as_gzip,
    as_loose_object,
    as_zip,
    as_stored_zip,
    after_a_damaged_entry,
    among_false_signatures,
    as_push,
    as_offset_delta,
    as_sha1_delta,
    as_sha256_delta,
    as_zip_in_base64,
    as_zip_in_a_push,
    as_gzip_in_a_stored_zip,
};

// Under `mask`, with a pause after each step.
static status send_body(const guard *by, slice body, size_t step, buffer *out) {
    guard_scanner looking = {.guard = by, .masks = true};
    CLEANUP(stream_redactor_free) stream_redactor through = stream_redactor_for(by->secrets, &looking);
    slice safe;
    while (body.length) {
        for (slice piece = slice_take(&body, step); piece.length; buffer_put(out, safe))
            TRY(stream_redactor_next(&through, &piece, &safe));
        TRY(stream_redactor_pause(&through, &safe));
        buffer_put(out, safe);
    }
    TRY(stream_redactor_finish(&through, &safe));
    buffer_put(out, safe);
    return STATUS_OK;
}

static status send_packed(const guard *by, packer *pack, slice text, size_t step) {
    CLEANUP(buffer_free) buffer body = {0}, sent = {0};
    pack(text, &body);
    TRY(send_body(by, buffer_view(&body), step, &sent));
    assert_true(slice_equal(buffer_view(&sent), buffer_view(&body)));
    return STATUS_OK;
}

static int set_up(void **state) {
    secret_list list = {0};
    add_usual_secret(&list);
    *state = guarding(PART, index_secrets(&list));
    return 0;
}

static int tear_down(void **state) {
    credentials *secrets = (credentials *)((guard *)*state)->secrets;
    guard_free(*state);
    credentials_free(secrets);
    return 0;
}

TEST(a_match_is_refused_and_all_else_passes_unchanged_however_it_is_split) {
    static const char *const texts[] = {"a " STANDIN " is harmless", "a " PART " b", "a " TOKEN, VALUE};
    static const size_t steps[] = {1, 2, 5, 29, 47, 49, SIZE_MAX};
    for (size_t i = 0; i < COUNT(packers); i++)
        for (size_t j = 0; j < COUNT(texts) * COUNT(steps); j++) {
            status result =
                send_packed(*state, packers[i], slice_of(texts[j / COUNT(steps)]), steps[j % COUNT(steps)]);
            if (result != (j < COUNT(steps) ? STATUS_OK : STATUS_REFUSED))
                fail_msg("packer %zu, case %zu gives %d: %s", i, j, result, status_message());
        }
}

TEST(a_match_is_found_at_the_edge_of_any_window) {
    for (size_t before = (48 << 10) - 50; before < (48 << 10) + 10; before += 7) {
        CLEANUP(buffer_free) buffer text = {0};
        put_noise(before, &text);
        buffer_put_text(&text, " " TOKEN " ");
        put_noise(20000, &text);
        assert_fails(send_packed(*state, as_zip, buffer_view(&text), SIZE_MAX), "a zip file in it holds");
    }
}

TEST(not_even_the_start_of_a_match_leaves_at_a_pause) {
    CLEANUP(buffer_free) buffer text = {0}, body = {0}, sent = {0};
    put_noise(20000, &text);
    buffer_put_text(&text, " " TOKEN " ");
    as_gzip(buffer_view(&text), &body);
    size_t start = slice_find(buffer_view(&body), SLICE(TOKEN)); // noise is stored as it is
    assert_true(start != SLICE_NOWHERE);
    assert_int_equal(send_body(*state, buffer_view(&body), start + 20, &sent), STATUS_REFUSED);
    assert_in_range(buffer_length(&sent), 1, start);
}

static void as_encrypted_zip(slice text, buffer *out) {
    put_entry(text, ENCRYPTED, STORED, out);
}

static void as_bzip2_zip(slice text, buffer *out) {
    put_entry(text, 0, BZIP2, out);
}

static void as_damaged_push(slice text, buffer *out) {
    as_push(text, out);
    buffer_edit(out)[20] ^= 1;
}

TEST(what_cannot_be_read_is_refused_unless_it_is_within_another_archive) {
    static const struct {
        packer *pack;
        const char *cause;
    } rows[] = {
        {as_encrypted_zip, "is encrypted"}, {as_bzip2_zip, "cannot read"}, {as_damaged_push, "is damaged"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        CLEANUP(buffer_free) buffer packed = {0};
        assert_fails(send_packed(*state, rows[i].pack, SLICE("text"), 3), rows[i].cause);
        rows[i].pack(SLICE("text"), &packed);
        assert_ok(send_packed(*state, as_push, buffer_view(&packed), 3));
    }
}

TEST(an_archive_that_is_cut_short_passes) {
    CLEANUP(buffer_free) buffer body = {0};
    as_zip_in_a_push(SLICE("text"), &body);
    for (size_t length = 0; length < buffer_length(&body); length++) {
        CLEANUP(buffer_free) buffer sent = {0};
        assert_ok(send_body(*state, slice_head(buffer_view(&body), length), SIZE_MAX, &sent));
        assert_int_equal(buffer_length(&sent), length);
    }
}

TEST(depth_is_bounded) {
    CLEANUP(buffer_free) buffer text = {0};
    buffer_put_text(&text, "text");
    for (size_t depth = 1; depth <= 6; depth++) {
        buffer packed = {0};
        assert_ok(send_packed(*state, as_gzip, buffer_view(&text), SIZE_MAX));
        as_gzip(buffer_view(&text), &packed);
        buffer_free(&text);
        text = packed;
    }
    assert_fails(send_packed(*state, as_gzip, buffer_view(&text), SIZE_MAX), "over 6 deep");
}

TEST(expansion_is_bounded) {
    static const char zeros[1 << 20];
    CLEANUP(buffer_free) buffer member = {0}, members = {0};
    as_gzip(slice_bytes(zeros, sizeof zeros), &member);
    for (int i = 0; i < 80; i++)
        buffer_put(&members, buffer_view(&member));
    assert_fails(send_packed(*state, as_gzip, buffer_view(&members), SIZE_MAX), "expands too far");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_match_is_refused_and_all_else_passes_unchanged_however_it_is_split),
        cmocka_unit_test(a_match_is_found_at_the_edge_of_any_window),
        cmocka_unit_test(not_even_the_start_of_a_match_leaves_at_a_pause),
        cmocka_unit_test(what_cannot_be_read_is_refused_unless_it_is_within_another_archive),
        cmocka_unit_test(an_archive_that_is_cut_short_passes),
        cmocka_unit_test(depth_is_bounded),
        cmocka_unit_test(expansion_is_bounded),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
