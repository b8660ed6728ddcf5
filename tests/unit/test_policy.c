#include "proxy/policy/judge.h"
#include "tests/unit/check.h"

static status add_lines(policy *rules, const char *lines) {
    unsigned number = 0;
    for (slice rest = slice_of(lines); rest.length;)
        TRY(policy_add_line(rules, "f", ++number, slice_cut(&rest, '\n')));
    return STATUS_OK;
}

// Judges "HOST [METHOD PATH]" as the worker does, by a policy that was packed and unpacked. An address that
// starts with "=" came from a `resolve` line.
static void expect(const char *lines, const char *request, const char *address, const char *expected) {
    OWNED(policy_free) policy *written = NULL;
    OWNED(policy_free) policy *rules = NULL;
    CLEANUP(buffer_free) buffer packed = {0};
    assert_ok(policy_new(&written));
    assert_ok(add_lines(written, lines));
    policy_pack(written, &packed);
    assert_ok(policy_unpack(buffer_view(&packed), &rules));

    slice rest = slice_of(request), answer = slice_of(address);
    authority to;
    assert_ok(authority_parse(slice_next_word(&rest), 443, &to));
    judge_query query = {.to = &to, .method = slice_next_word(&rest), .now = DAYS(1)};
    query.path = slice_trim(rest);
    rule_decision result = judge_request(rules, &query);
    bool fixed = slice_skip(&answer, SLICE("="));
    ip_address dialled;
    const rule *by = NULL;
    bool refused =
        address_parse(answer, &dialled) && judge_address(rules, &query, &result, &dialled, fixed, &by);
    char actual[64];
    text_format(actual, sizeof actual, "%s%s%s%s", refused ? "refused" : verdict_name(result.verdict),
                result.inspect ? " inspect" : "", result.raw ? " raw" : "", result.sniff ? " sniff" : "");
    if (strcmp(actual, expected) != 0)
        fail_msg("%s\n%s gives \"%s\", not \"%s\"", lines, request, actual, expected);
}

TEST(deny_beats_ask_beats_allow) {
    expect("", "a.test", NULL, "ask");
    expect("default deny\ndefault ask", "a.test", NULL, "deny");
    expect("allow x.a.test\nask *.a.test", "x.a.test", NULL, "ask");
    expect("deny *.a.test\nallow x.a.test:22", "X.A.test.:22", NULL, "deny");
    expect("allow a.test", "a.test:22", NULL, "ask");
    expect("allow a.test until=1970-01-02", "a.test", NULL, "ask");
    expect("allow a.test until=1970-01-01", "a.test", NULL, "ask");
    expect("allow a.test until=1970-01-02T00:00:01Z", "a.test", NULL, "allow");
}

TEST(methods_and_paths_force_inspection) {
    expect("allow a.test path=/a", "a.test", NULL, "allow inspect");
    expect("allow a.test path=/a", "a.test GET /b", NULL, "ask inspect");
    expect("allow a.test raw\ndeny a.test methods=PUT", "a.test", NULL, "allow inspect");
    expect("allow a.test raw\ndeny a.test methods=PUT", "a.test PUT /", NULL, "deny");
    expect("default deny\nask a.test methods=PUT", "a.test", NULL, "allow inspect");
    expect("default deny\ndeny a.test methods=PUT", "a.test", NULL, "deny");
}

TEST(options_come_from_the_most_specific_allow) {
    expect("allow *.a.test raw private\nallow x.a.test", "x.a.test", "10.0.0.1", "refused");
    expect("allow a.test private\nallow a.test raw", "a.test", "10.0.0.1", "allow raw");
    expect("allow *.a.test inspect\nallow x.a.test tunnel", "x.a.test", NULL, "allow");
    expect("allow *.a.test tunnel\nallow x.a.test\ninspect all", "x.a.test", NULL, "allow inspect");
    expect("allow localhost:81", "localhost:81", "::1", "allow raw sniff");
    expect("allow localhost:81", "localhost:81", "10.0.0.1", "refused raw sniff");
    expect("allow re:.*", "localhost", "127.0.0.1", "refused");
}

TEST(resolved_addresses_are_checked) {
    expect("allow a.test", "a.test", "=10.0.0.1", "allow");
    expect("allow a.test 10.0.0.0/8", "a.test", "10.0.0.1", "allow");
    expect("allow a.test 10.0.0.1:22", "a.test", "10.0.0.1", "refused");
    expect("allow a.test 169.254.0.0/16 private", "a.test", "=169.254.169.254", "refused");
    expect("allow a.test 169.254.169.254", "a.test", "169.254.169.254", "allow");
    expect("allow 0.0.0.0", "0.0.0.0", "0.0.0.0", "refused");
    expect("allow a.test\ndeny 11.0.0.0/8", "a.test", "64:ff9b::11.0.0.1", "refused");
    expect("allow a.test\ndeny 11.0.0.1 methods=PUT", "a.test", "11.0.0.1", "refused");
}

TEST(mistakes_name_their_line_and_fix) {
    static const char *const cases[][2] = {
        {"\ndney a.test", "f:2: unknown directive \"dney\"; did you mean deny?"},
        {"allow a.test privat", "did you mean private?"},
        {"allow intranet", "intranet:443"},
        {"deny a.test methods=PSOT", "did you mean POST?"},
        {"deny a.test path=/a,/b", "one path"},
        {"deny a.test path=a", "slash"},
        {"deny a.test raw", "means nothing"},
        {"allow *.github.io", "broad"},
        {"allow https://A.test/", "`allow a.test`"},
        {"a.test", "`allow a.test`"},
        {"allow", "needs a target"},
        {"default allow", "no `default allow`"},
        {"version 2", "upgrade"},
        {"timeout idle 0s", "zero"},
        {"downstream http://a.test", "unknown directive"},
        {"upstream ftp://a.test", "socks5://"},
        {"allow a.test download=1M", "unknown option"},
        {"allow a.test upload=1.5M", "whole size"},
        {"guard re:a*", "empty text"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        OWNED(policy_free) policy *rules = NULL;
        assert_ok(policy_new(&rules));
        assert_fails(add_lines(rules, cases[i][0]), cases[i][1]);
    }
}

TEST(a_packed_policy_that_is_cut_short_is_refused) {
    OWNED(policy_free) policy *rules = NULL;
    CLEANUP(buffer_free) buffer packed = {0};
    assert_ok(policy_new(&rules));
    assert_ok(add_lines(rules, "allow *.a.test\ndeny x.a.test"));
    policy_pack(rules, &packed);
    for (size_t length = 0; length < buffer_length(&packed); length++)
        assert_fails(policy_unpack(slice_head(buffer_view(&packed), length), &(policy *){NULL}), "damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deny_beats_ask_beats_allow),
        cmocka_unit_test(methods_and_paths_force_inspection),
        cmocka_unit_test(options_come_from_the_most_specific_allow),
        cmocka_unit_test(resolved_addresses_are_checked),
        cmocka_unit_test(mistakes_name_their_line_and_fix),
        cmocka_unit_test(a_packed_policy_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
