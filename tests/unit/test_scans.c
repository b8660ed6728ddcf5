// The searches that are built for speed, against plain ways to say the same.
#include "base/ascii.h"
#include "base/encoding.h"
#include "proxy/actions/strict_json.h"
#include "proxy/filter/archive/signatures.h"
#include "proxy/filter/guard/decodings.h"
#include "proxy/model/model_apis.h"
#include "proxy/wire/json_string.h"
#include "tests/unit/check.h"
#include "vault/match/needles.h"

enum { TEXT_MAX = 1200 };

static size_t draw(size_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static slice make_text(char *room, size_t length, slice alphabet) {
    for (size_t i = 0; i < length; i++)
        room[i] = alphabet.data[draw(alphabet.length)];
    return (slice){room, length};
}

static void mark_start(void *context, const needle *found, size_t offset) {
    (void)found;
    ((uint8_t *)context)[offset]++;
}

// The length sets the width of the grams, and the stride.
TEST(a_needle_of_any_length_is_found_once_wherever_it_is) {
    for (size_t length = 1; length <= 26; length++) {
        char own[26], room[TEXT_MAX];
        slice sought = make_text(own, length, SLICE("ab\xff"));
        needle_set *set = NULL;
        assert_ok(needle_set_new(&set));
        assert_ok(needle_set_add(set, &(needle){.text = sought}));
        assert_ok(needle_set_index(set));
        for (size_t size = length; size <= TEXT_MAX; size += 1 + draw(4)) {
            slice text = make_text(room, size, SLICE("ab\xff\0"));
            bytes_copy(room + draw(size - length + 1), length, sought);
            bytes_copy(room + size - length, length, sought);
            uint8_t starts[TEXT_MAX] = {0};
            needle_set_search(set, text, mark_start, starts);
            for (size_t at = 0; at < size; at++)
                assert_int_equal(starts[at], slice_starts_with(slice_after(text, at), sought));
        }
        needle_set_free(set);
    }
}

TEST(each_signature_is_found_at_each_place) {
    const slice starts[] = {SLICE("\x1f\x8b\x08\0"), SLICE("PACK\0\0\0\2"), SLICE("PK\3\4\0\0\0\0\x08\0"),
                            SLICE("PK\5\6"),         SLICE("\0x\x9c"),      SLICE("H4sI"),
                            SLICE("UEFDSwAAAA"),     SLICE("UEsDB")};
    char text[200];
    for (size_t i = 0; i < COUNT(starts); i++)
        for (size_t at = 0; at < sizeof text; at++) {
            memset(text, ' ', sizeof text);
            bytes_copy(text + at, sizeof text - at, slice_head(starts[i], sizeof text - at));
            signature kind;
            assert_int_equal(signature_find((slice){text, sizeof text}, &kind), at);
            assert_true(kind != SIGNATURE_NONE || at + SIGNATURE_MAX > sizeof text);
        }
}

static bool starts_with_text_or_hex(slice digits) {
    bool is_text = digits.length >= 15, is_hex = digits.length >= DECODINGS_RUN_MIN;
    for (size_t i = 0; is_text && i < 15; i++)
        is_text = !(base64_digit_value(digits.data[i]) & (int[]){32, 8, 2, 0}[i % 4]);
    for (size_t i = 0; is_hex && i < DECODINGS_RUN_MIN; i++)
        is_hex = ascii_hex_value(digits.data[i]) >= 0;
    return is_text || is_hex;
}

TEST(a_run_may_give_text_if_it_has_four_groups_of_ascii_or_is_hex) {
    const slice alphabets[] = {SLICE("ABQRUVAEFCIg"), SLICE("0123456789abcdefABCDEFg"),
                               SLICE("AAAAAA+/-_z9")};
    for (size_t round = 0; round < 30000; round++) {
        char room[48];
        slice digits = make_text(room, draw(sizeof room), alphabets[round % COUNT(alphabets)]);
        bool expected = false;
        for (size_t at = 0; at < digits.length; at++)
            expected |= starts_with_text_or_hex(slice_after(digits, at));
        assert_int_equal(decodings_may_give_text(digits), expected);
    }
}

static status note_reading(void *context, reading shown) {
    if (shown.is_decoded) {
        buffer_put(context, (slice){shown.data, shown.length});
        buffer_put_byte(context, '\n');
    }
    return STATUS_OK;
}

TEST(text_is_shown_whole_wherever_it_lies_in_binary_base64) {
    for (size_t round = 0; round < 20000; round++) {
        char room[120];
        slice bytes = make_text(room, 40 + draw(sizeof room - 40), SLICE("\x80\xff\xc3\1"));
        size_t length = 16 + draw(5), first = draw(bytes.length - length + 1);
        size_t second = first + length + 1 + draw(6);
        slice texts[] = {make_text(room + first, length, SLICE("gh~?")),
                         second + 16 <= bytes.length ? make_text(room + second, 16, SLICE("jk>"))
                                                     : SLICE("")};
        CLEANUP(buffer_free) buffer digits = {0}, shown = {0};
        buffer_put(&digits, slice_head(SLICE("zzz"), round % 4));
        base64_encode(bytes, BASE64_URL, &digits);
        assert_ok(decodings_visit(&(reader){note_reading, &shown, &(size_t){0}},
                                  (reading){.data = buffer_edit(&digits), .length = buffer_length(&digits)}));
        for (size_t i = 0; i < COUNT(texts); i++)
            assert_true(slice_find(buffer_view(&shown), texts[i]) != SLICE_NOWHERE);
    }
}

TEST(a_json_string_ends_at_its_first_bare_quote) {
    for (size_t round = 0; round < 30000; round++) {
        char room[300];
        slice text = make_text(room, draw(sizeof room), SLICE("a\\\\"));
        for (size_t quotes = draw(8); quotes && text.length; quotes--)
            room[draw(text.length)] = '"';
        size_t end = 0;
        while (end < text.length && room[end] != '"')
            end += room[end] == '\\' ? 2 : 1;
        assert_int_equal(json_string_find_end(text), size_min(end, text.length));
        assert_true(end < text.length || json_string_ends_in_escape(text) == (end > text.length));
    }
}

TEST(only_a_key_may_not_spell_a_letter_as_an_escape) {
    OWNED(json_decref) json_t *parsed = NULL;
    assert_fails(strict_json_parse(SLICE("{\"\\n\\\\\\u0061\" : 1}"), &parsed), "spells a letter");
    assert_ok(strict_json_parse(SLICE("{\"\\\\u0061\\u002d\": \"\\u0061\", \"\": 1}"), &parsed));
}

TEST(a_type_fits_a_pattern_by_both_ends) {
    const char *known[] = {"text",      "_use",      "tool_use",      "thinking",
                           "reasoning", "image_url", "a_compaction_b"};
    const char *unknown[] = {"", "tex", "texts", "Text", "use", "tool_uses", "imag", "a_compactio", "*"};
    for (size_t i = 0; i < COUNT(known); i++)
        assert_true(model_apis_have_type(MODEL_PART, slice_of(known[i])));
    for (size_t i = 0; i < COUNT(unknown); i++)
        assert_false(model_apis_have_type(MODEL_PART, slice_of(unknown[i])));
}

TEST(a_key_folds_alike_before_and_after_it_leaves_ascii) {
    model_key key = model_key_fold(SLICE("Ab_c-\xe2\x84\xaa D_\xff"));
    assert_slice(model_key_view(&key), "abck d?");
    key = model_key_fold(SLICE("0123456789012345678901234567890123456789_0123456789_URL"));
    assert_slice(model_key_view(&key), "67890123456789012345678901234567890123456789url");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_needle_of_any_length_is_found_once_wherever_it_is),
        cmocka_unit_test(each_signature_is_found_at_each_place),
        cmocka_unit_test(a_run_may_give_text_if_it_has_four_groups_of_ascii_or_is_hex),
        cmocka_unit_test(text_is_shown_whole_wherever_it_lies_in_binary_base64),
        cmocka_unit_test(a_json_string_ends_at_its_first_bare_quote),
        cmocka_unit_test(only_a_key_may_not_spell_a_letter_as_an_escape),
        cmocka_unit_test(a_type_fits_a_pattern_by_both_ends),
        cmocka_unit_test(a_key_folds_alike_before_and_after_it_leaves_ascii),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
