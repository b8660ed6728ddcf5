#include "base/names/target.h"
#include "tests/unit/check.h"

static bool has(const char *text, const char *candidate, match_purpose purpose) {
    CLEANUP(target_free) target parsed = {0};
    authority to;
    assert_ok(target_parse(slice_of(text), &parsed));
    assert_ok(authority_parse(slice_of(candidate), 443, &to));
    return target_has(&parsed, &to, purpose);
}

TEST(each_target_has_one_spelling) {
    static const char *const cases[][2] = {
        {"A.Test.:0443", "a.test:443"},
        {"*.Bücher.test", "*.xn--bcher-kva.test"},
        {"[::FFFF:10.0.0.1]", "10.0.0.1"},
        {"10.0.0.1/32", "10.0.0.1"},
        {"0::1", "::1"},
        {"[::1]:80", "[::1]:80"},
        {"fd00::/8:22", "[fd00::/8]:22"},
        {"[fd00::/8]:22", "[fd00::/8]:22"},
        {"re:(?:a|b):22", "re:(?:a|b):22"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        CLEANUP(target_free) target parsed = {0};
        assert_ok(target_parse(slice_of(cases[i][0]), &parsed));
        assert_string_equal(parsed.text, cases[i][1]);
    }
}

TEST(mistakes_are_explained) {
    static const char *const cases[][2] = {
        {"", "1 to 253"},
        {"*", "star"},
        {"a*.test", "star"},
        {".a.test", "*.a.test"},
        {"a.test:0", "port"},
        {"127.1", "four decimal"},
        {"10.1.2.3/8", "10.0.0.0/8"},
        {"10.0.0.0/33", "0 to 32"},
        {"re:a)|(b", "offset"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(target_parse(slice_of(cases[i][0]), &(target){0}), cases[i][1]);
}

TEST(matches_stop_at_their_edges) {
    static const char *const cases[][3] = {
        // The target, a host within it, and one just outside.
        {"a.test", "A.test.:80", "a.test:8080"},
        {"*.a.test", "x.y.a.test", "a.test"},
        {"*.a.test", "x.a.test", "xa.test"},
        {"*.a.test", "x.a.test", "x.a.test.b.test"},
        {"10.0.0.0/9", "10.127.255.255", "10.128.0.0"},
        {"::/0", "[2001:db8::1]", "10.0.0.1"},
        {"re:a\\.test|B\\.test", "b.test", "a.test.c.test"},
        {"re:a\\.test|b\\.test", "a.test", "xb.test"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_true(has(cases[i][0], cases[i][1], MATCH_TO_GRANT));
        assert_false(has(cases[i][0], cases[i][2], MATCH_TO_RESTRICT));
    }
}

TEST(a_pattern_at_its_limit_takes_the_safe_side) {
    const char *name = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.test";
    assert_false(has("re:(a|aa)+\\d", name, MATCH_TO_GRANT));
    assert_true(has("re:(a|aa)+\\d", name, MATCH_TO_RESTRICT));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_target_has_one_spelling),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(matches_stop_at_their_edges),
        cmocka_unit_test(a_pattern_at_its_limit_takes_the_safe_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
