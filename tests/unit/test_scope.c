#include "base/names/scope.h"
#include "tests/unit/check.h"

// `paths` has spaces between.
static void expect(const char *pattern, const char *paths, bool granted, bool restricted) {
    CLEANUP(scope_free) scope within = {0};
    assert_ok(scope_set_path(&within, slice_of(pattern)));
    for (slice rest = slice_of(paths), path; (path = slice_next_word(&rest)).length;)
        if (scope_has(&within, SLICE("GET"), path, MATCH_TO_GRANT) != granted ||
            scope_has(&within, SLICE("GET"), path, MATCH_TO_RESTRICT) != restricted)
            fail_msg("%s misjudges %.*s", pattern, SLICE_ARGS(path));
}

TEST(ordinary_paths_pass) {
    expect("/**", "/ /@scope%2fname /a//b /a;v=1 /a/b...c /100%25 /caf%C3%A9 /.well-known/x", true, true);
    expect("/projects/**", "/projects /projects/ /projects/a%2Fb/issues /projects/x?up=/../", true, true);
    expect("/projects/a%2Fb/*", "/projects/a%2fb/issues", true, true);
    expect("/a/**/z/*.json", "/a/z/x.json /a/z/b/z/x.y.json", true, true);
    expect("/repos/o/r/**", "/repos/o/r2 /repos/o / /x/repos/o/r", false, false);
    expect("/a/*", "/a /a/ /a/b/c", false, false);
}

TEST(climbing_is_never_granted_and_always_restricted) {
    const char *paths =
        "/a/../x /a/.. /a/%2e%2E/x /a/.%2e /a/..%2fx /a/b%5c..%5cx /a/b\\..\\x /a/%252e%252e/x "
        "/a/%25252e%25252e /a/..;x/y /a/..%3bx/y /a/%c0%ae%c0%ae/x /a/%u002e%u002e/x /a/..%00/x "
        "/a/%ef%bc%8e%ef%bc%8e/x /a/.%09./x /a/..%20/x /a/b#/../x /a/%%32%65%%32%65/x *";
    expect("/a/**", paths, false, true);
    expect("/other", paths, false, true);
}

TEST(no_spelling_escapes_a_restriction) {
    expect("/api/admin",
           "/API/Admin /api/admin/ //api///admin /api/./admin /api%2fadmin /api\\admin /api/%2561dmin "
           "/api;x/admin;y /api;x%2fy/admin /api/admin%00.png /api/admin. /api/admin%20 /api/admin#x",
           false, true);
    expect("/projects/*/issues", "/projects/a%2Fb/issues /projects/a%2Fb/%2569ssues", false, true);
}

TEST(many_stars_end_promptly) {
    CLEANUP(buffer_free) buffer path = {0};
    for (size_t i = 0; i < 200; i++)
        buffer_put_text(&path, "/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa");
    expect("/**/a*/**/a*/**/a*/**/a*/**/a*/**/*a*a*a*a*a*a*a*a*b", buffer_text(&path), false, false);
}

TEST(restricting_get_restricts_head) {
    CLEANUP(scope_free) scope within = {0};
    assert_ok(scope_set_methods(&within, SLICE("get, Post,GET")));
    assert_string_equal(within.methods, "GET,POST");
    assert_true(scope_has(&within, SLICE("HEAD"), SLICE("/"), MATCH_TO_RESTRICT));
    assert_false(scope_has(&within, SLICE("HEAD"), SLICE("/"), MATCH_TO_GRANT));
    assert_true(scope_has(&within, SLICE("post"), SLICE("/"), MATCH_TO_RESTRICT));
    assert_false(scope_has(&within, SLICE("post"), SLICE("/"), MATCH_TO_GRANT));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_paths_pass),
        cmocka_unit_test(climbing_is_never_granted_and_always_restricted),
        cmocka_unit_test(no_spelling_escapes_a_restriction),
        cmocka_unit_test(many_stars_end_promptly),
        cmocka_unit_test(restricting_get_restricts_head),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
