#include "base/encoding.h"
#include "base/random.h"
#include "tests/unit/awkward.h"
#include "tests/unit/secrets.h"
#include "vault/match/redactor.h"

static credentials *usual(void) {
    secret_list list = {0};
    add_usual_secret(&list);
    return index_secrets(&list);
}

static void feed(redactor *self, slice in, buffer *all) {
    for (slice out; in.length; buffer_put(all, out))
        assert_ok(redactor_next(self, &in, &out));
}

// In two pieces, or a byte at a time if `split` is beyond the end.
static void redact(const credentials *secrets, slice text, size_t split, buffer *all) {
    CLEANUP(redactor_free) redactor stream = {.needles = credentials_values(secrets)};
    slice rest = text;
    while (split > text.length && rest.length)
        feed(&stream, slice_take(&rest, 1), all);
    feed(&stream, slice_take(&rest, split), all);
    feed(&stream, rest, all);
    buffer_put(all, redactor_finish(&stream));
}

static void check(const credentials *secrets, slice text, const char *expected) {
    for (size_t split = 0; split <= text.length + 1; split++) {
        CLEANUP(buffer_free) buffer all = {0};
        redact(secrets, text, split, &all);
        assert_slice(buffer_view(&all), expected);
    }
}

TEST(replaces_raw_and_escaped_values) {
    OWNED(credentials_free) credentials *secrets = usual();
    check(secrets, SLICE("a " VALUE VALUE "\n" RETIRED), "a " STANDIN STANDIN "\n" STANDIN);
    check(secrets, SLICE("k=sk-Zq8%2fLm3%2BXw?9Tb>Vc5Rn~1Kd7Hs2Jf4%47&"), "k=" STANDIN "******&");
    check(secrets, SLICE("\"\\u0073k-Zq8\\/Lm3+Xw?9Tb\\u003EVc5Rn~1Kd7Hs2Jf4G\""),
          "\"" STANDIN "***********\"");
    check(secrets, SLICE("%sk-Zq8\\/Lm3%2BXw?9Tb>Vc5Rn~1Kd7Hs2Jf4G\\"), "%" STANDIN "***\\");
    check(secrets, SLICE("100% \\u12 %4 sk-Zq8/Lm3 \\"), "100% \\u12 %4 sk-Zq8/Lm3 \\");
}

TEST(replaces_a_value_that_is_all_escapes) {
    OWNED(credentials_free) credentials *secrets = usual();
    CLEANUP(buffer_free) buffer text = {0};
    CLEANUP(buffer_free) buffer expected = {0};
    for (const char *c = VALUE; *c; c++)
        buffer_printf(&text, "\\u%04x", *c);
    buffer_put_text(&expected, STANDIN);
    while (buffer_length(&expected) < buffer_length(&text))
        buffer_put_byte(&expected, '*');
    check(secrets, buffer_view(&text), buffer_text(&expected));
}

TEST(base64_decodes_to_the_standin) {
    OWNED(credentials_free) credentials *secrets = usual();
    for (size_t variant = 0; variant < 12; variant++) {
        slice plain[] = {SLICE("ab" VALUE "yz"), SLICE("ab" STANDIN "yz")};
        buffer coded[2] = {0};
        for (size_t i = 0; i < 2; i++) {
            plain[i].length -= variant / 6 * 2;
            base64_encode(slice_after(plain[i], variant % 3), variant % 2 ? BASE64_URL : BASE64_STANDARD,
                          &coded[i]);
        }
        check(secrets, buffer_view(&coded[0]), buffer_text(&coded[1]));
        buffer_free(&coded[0]);
        buffer_free(&coded[1]);
    }
}

TEST(replaces_awkward_values) {
    secret_list list = {0};
    add_secret(&list, "SHORT", "pw1", "XYZW", "a.test");
    add_secret(&list, "SPACED", "open s\xc3\xa9same \xf0\x9f\x94\x91", "S", "a.test");
    add_secret(&list, "MARKS", "a%41\"b\\nc/d", "MMMMMMMMMMM", "a.test");
    add_secret(&list, "PART", "0123456789abcdef", "PPPPPPPPPPPPPPPP", "a.test");
    add_secret(&list, "WHOLE", "0123456789abcdefghij", "PPPPPPPPPPPPPPPPWWWW", "a.test");
    add_secret(&list, "LINES", "first-line-of-the-key\nsecond-line-of-the-key", "L", "a.test");
    OWNED(credentials_free) credentials *secrets = index_secrets(&list);
    check(secrets, SLICE("pw1 pw2 pw1"), "XYZ pw2 XYZ");
    check(secrets, SLICE("open+s%C3%A9same+%F0%9F%94%91"), "S****************************");
    check(secrets, SLICE("open s\\u00e9same \\ud83d\\udd11"), "S****************************");
    check(secrets, SLICE("a%41\\\"b\\\\nc/d"), "MMMMMMMMMMM**");
    check(secrets, SLICE("0123456789abcdefghij"), "PPPPPPPPPPPPPPPPWWWW");
    check(secrets, SLICE("x\nsecond-line-of-the-key\n"), "x\n**********************\n");
}

static credentials *holding(const char *value) {
    secret_list list = {0};
    add_secret(&list, "KEY", value, "*", "a.test");
    return index_secrets(&list);
}

TEST(replaces_a_value_after_a_broken_escape) {
    OWNED(credentials_free) credentials *secrets = holding("ab7Xw2Lp9/Rt4Vz8Kc3+Nf6Hy1Jd5Bg0Se");
    static const char *const strays[] = {"%", "%4", "\\", "\\u00"};
    for (size_t i = 0; i < COUNT(strays); i++) {
        char text[64], expected[64];
        text_format(text, sizeof text, "%sab7Xw2Lp9%%2FRt4Vz8Kc3%%2BNf6Hy1Jd5Bg0Se", strays[i]);
        text_format(expected, sizeof expected, "%s**************************************", strays[i]);
        check(secrets, slice_of(text), expected);
    }
}

static bool is_padding(char c) {
    return c == '*';
}

TEST(replaces_any_value_whatever_stands_beside_it) {
    for (size_t round = 0; round < 1500; round++) {
        CLEANUP(buffer_free) buffer value = {0};
        put_awkward_value((char)(' ' + round % 95), 1 + pick(40), &value);
        OWNED(credentials_free) credentials *secrets = holding(buffer_text(&value));
        CLEANUP(planted_free) planted sent = plant(buffer_view(&value));
        slice text = buffer_view(&sent.text);
        for (size_t split = 0; split <= text.length + 1; split++) {
            CLEANUP(buffer_free) buffer all = {0};
            redact(secrets, text, split, &all);
            assert_int_equal(buffer_length(&all), text.length);
            if (!slice_all(slice_after(slice_head(buffer_view(&all), sent.end), sent.start), is_padding))
                fail_msg("%s in %.*s, split at %zu, gives %s", buffer_text(&value), SLICE_ARGS(text), split,
                         buffer_text(&all));
        }
    }
}

// All but one character of it is there, so only the check of the whole can tell them apart.
TEST(leaves_what_is_nearly_a_value) {
    OWNED(credentials_free) credentials *secrets = holding("ab7Xw2Lp9/Rt4Vz8Kc3+Nf6Hy1Jd5Bg%Se");
    static const char *const texts[] = {"%ac7Xw2Lp9%2FRt4Vz8Kc3%2BNf6Hy1Jd5Bg%25Se",
                                        "%ab7Xw2Lp9%2FRt4Vz8Kc3%2BNf6Hy1Jd5Bg%26Se",
                                        "%ab7Xw2Lp9%2FRt4Vz8Kc3%2BNf6Hy1Jd5Bg%25S"};
    for (size_t i = 0; i < COUNT(texts); i++)
        check(secrets, slice_of(texts[i]), texts[i]);
}

TEST(right_and_wrong_guesses_are_released_alike) {
    OWNED(credentials_free) credentials *secrets = usual();
    slice texts[] = {SLICE("data: " VALUE " and\n"), SLICE("data: " STANDIN " and\n")};
    CLEANUP(redactor_free) redactor right = {.needles = credentials_values(secrets)};
    CLEANUP(redactor_free) redactor wrong = {.needles = credentials_values(secrets)};
    CLEANUP(buffer_free) buffer all = {0};
    while (texts[0].length) {
        feed(&right, slice_take(&texts[0], 1), &all);
        feed(&wrong, slice_take(&texts[1], 1), &all);
        assert_int_equal(redactor_held(&right), redactor_held(&wrong));
    }
    assert_true(right.has_matched && !wrong.has_matched);
    assert_int_equal(redactor_held(&right), 0);
}

TEST(finds_a_thousand_values_in_a_long_stream) {
    secret_list list = {0};
    CLEANUP(buffer_free) buffer text = {0};
    CLEANUP(buffer_free) buffer expected = {0};
    for (size_t i = 0; i < 1000; i++) {
        char name[16], value[80] = {0}, standin[80] = {0}, filler[200] = {0};
        text_format(name, sizeof name, "K%zu", i);
        random_text(value, 10 + i % 60, SLICE("abcdefghijklmnopqrstuvwxyz0123456789"));
        random_text(standin, 10 + i % 60, SLICE("ABCDEFGHIJ"));
        random_text(filler, i % 199, SLICE("KLMNOPQRSTUVWXYZ "));
        add_secret(&list, name, value, standin, "a.test");
        buffer_printf(&text, "%s%s", filler, value);
        buffer_printf(&expected, "%s%s", filler, standin);
    }
    OWNED(credentials_free) credentials *secrets = index_secrets(&list);
    for (size_t piece = 7; piece < 200000; piece *= 3) {
        CLEANUP(redactor_free) redactor stream = {.needles = credentials_values(secrets)};
        CLEANUP(buffer_free) buffer all = {0};
        for (slice rest = buffer_view(&text); rest.length;)
            feed(&stream, slice_take(&rest, piece), &all);
        buffer_put(&all, redactor_finish(&stream));
        assert_true(slice_equal(buffer_view(&all), buffer_view(&expected)));
    }
}

TEST(clean_text_is_not_copied) {
    OWNED(credentials_free) credentials *secrets = usual();
    CLEANUP(redactor_free) redactor stream = {.needles = credentials_values(secrets)};
    slice text = SLICE("data: nothing here is a secret, not even " STANDIN "\n"), in = text, out;
    assert_ok(redactor_next(&stream, &in, &out));
    assert_ptr_equal(out.data, text.data);
    assert_int_equal(out.length, text.length);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replaces_raw_and_escaped_values),
        cmocka_unit_test(replaces_a_value_that_is_all_escapes),
        cmocka_unit_test(base64_decodes_to_the_standin),
        cmocka_unit_test(replaces_awkward_values),
        cmocka_unit_test(replaces_a_value_after_a_broken_escape),
        cmocka_unit_test(replaces_any_value_whatever_stands_beside_it),
        cmocka_unit_test(leaves_what_is_nearly_a_value),
        cmocka_unit_test(right_and_wrong_guesses_are_released_alike),
        cmocka_unit_test(finds_a_thousand_values_in_a_long_stream),
        cmocka_unit_test(clean_text_is_not_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
