// Compares the index with a plain walk, on random rules and requests.
#include "base/names/repository.h"
#include "proxy/policy/action_needs.h"
#include "proxy/policy/contents.h"
#include "proxy/policy/index/pattern_key.h"
#include "proxy/policy/index/wildcard_tree.h"
#include "proxy/policy/judge.h"
#include "tests/unit/check.h"

static uint64_t seed = 1;

static size_t below(size_t bound) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(seed >> 33) % bound;
}

// One of the words, which have spaces between. "_" is the empty one.
static slice pick(const char *words) {
    size_t count = 1;
    for (const char *each = words; *each; each++)
        count += *each == ' ';
    slice rest = slice_of(words), word = {0};
    for (size_t left = below(count) + 1; left; left--)
        word = slice_cut(&rest, ' ');
    return slice_is(word, "_") ? SLICE("") : word;
}

static void put_path(bool is_pattern, buffer *out) {
    for (size_t left = below(4) + 1; left; left--) {
        buffer_put_byte(out, '/');
        if (is_pattern && !below(3))
            buffer_put(out, pick("* ** ** a* *b *a* a*b %61* *%2f*"));
        else if (below(6))
            buffer_put(out, pick("a b ab A c a.b"));
        else
            buffer_put(out,
                       pick("_ _ . .. %61 %2561 a%2fb a;x a. %2e%2e %2A %00 %01 a%20 % %u0061 \xef\xbd\x81 "
                            "a%5cb a%3fb %252561;%2f."));
    }
}

static void put_pattern(buffer *out) {
    buffer_put_text(out, "re:");
    for (size_t left = below(4); left; left--)
        buffer_put(
            out,
            pick("a a b X \\. . .* a? a+ b* a{2} a{0,1} a{,2} [ab] [^.]+ []a] [[:alpha:]] \\w+ \\d (a|b) "
                 "(a\\.)? (x\\.)* (?:a|[)]) | ^ $ (?i) \\Qa\\E \\x61 (?=a) a*+ a?? (a|a)+ 1"));
    buffer_put(out, pick("\\.test \\.test$ a\\.test .* \\.1"));
}

static void put_rule(size_t kinds, bool is_about_repositories, buffer *out) {
    slice action = pick("allow allow allow allow ask deny");
    buffer_printf(out, "%.*s ", SLICE_ARGS(action));
    size_t kind = below(kinds);
    if (kind == 2)
        put_pattern(out);
    else if (kind == 1)
        buffer_put(out,
                   pick("10.0.0.0/8 10.0.0.0/31 10.0.0.2/31 0.0.0.0/0 10.0.0.1 10.1.0.0/16 [fd00::/8] [::/0] "
                        "[fd00::/127] [fd00::1] [::ffff:0:0/96]"));
    else
        buffer_put(out, pick("a.test a.test a.test *.a.test github.com api.github.com"));
    buffer_put(out, pick("_ _ _ _ :443 :8443"));
    bool by_repository = is_about_repositories && below(4);
    if (by_repository ? !below(4) : below(12)) {
        buffer_put_text(out, " path=");
        put_path(true, out);
    }
    if (by_repository) {
        buffer_put_text(out, " repo=");
        buffer_put(out, pick("a/b a/c A/B* b/* */c a/c,b/b"));
    }
    for (size_t left = below(3); left; left--) {
        buffer_put_byte(out, ' ');
        buffer_put(out,
                   pick("methods=GET methods=POST inspect model private mask quiet foreign no-body upload=1K "
                        "upload=2K rate=1/s json=/a:b git=push ref=refs/heads/a tool=a hosted=a "
                        "until=1970-01-02 until=1970-01-03 until=1970-01-04 until=1970-01-05"));
    }
}

static void add_both(policy *indexed, policy *plain, unsigned number, slice line) {
    if (policy_add_line(indexed, "f", number, line) == STATUS_OK)
        assert_ok(policy_add_line(plain, "f", number, line));
}

// A chain with no tree is walked from end to end.
static void remove_trees(policy *rules) {
    for (size_t i = 0; i < rules->rule_count; i++)
        rules->rules[i]->tree = NULL;
}

static void put_line_of(const rule *named, void *out) {
    buffer_printf(out, " %u", named ? named->line : 0);
}

static void put_rate(const rule *limit, uint32_t calls, void *out) {
    buffer_printf(out, " %ux%u", limit->line, calls);
}

typedef struct {
    const action_list *actions;
    buffer *out;
} covering_search;

// A refusal lists what these rules allow.
static void put_if_covering(const rule *candidate, void *context) {
    const covering_search *self = context;
    const char *patterns = candidate->limits.values[LIMIT_REPO];
    if (!patterns || (self->actions && self->actions->count &&
                      repository_patterns_cover(slice_of(patterns), self->actions->items->repository)))
        put_line_of(candidate, self->out);
}

// Advice depends on which mixtures of `private` and `mask` the host's rules have, whatever their paths.
static void note_mixture(const rule *candidate, bool is_of_host, void *mixtures) {
    if (is_of_host && candidate->action == VERDICT_ALLOW && rule_is_scoped(candidate))
        *(unsigned *)mixtures |= 1U << (2 * candidate->private + candidate->mask);
}

static void describe(const policy *rules, const judge_query *query, const ip_address *dialled, buffer *out) {
    rule_decision got = judge_request(rules, query);
    const rule *by = NULL;
    status reached = judge_address(rules, query, &got, dialled, false, &by);
    buffer_printf(out, "%d %d %d ", got.verdict, got.inspection, reached);
    const bool flags[] = {got.inspect,        got.raw,           got.private,           got.mask,
                          got.quiet,          got.model,         got.has_rate,          got.refuses_strangers,
                          got.bounds_reading, got.checks_module, got.asks_about_request};
    for (size_t i = 0; i < COUNT(flags); i++)
        buffer_put_byte(out, flags[i] ? 'y' : 'n');
    const rule *named[] = {got.rule, got.upload_rule, got.inspection_rule, by};
    for (size_t i = 0; i < COUNT(named); i++)
        put_line_of(named[i], out);
    unsigned mixtures = 0;
    rule_match_visit(rules, query, note_mixture, &mixtures);
    buffer_printf(out, " %u", mixtures);
    rule_match_visit_rates(rules, query, put_rate, out);
    if (!query->method.length)
        return;
    CLEANUP(action_needs_free) action_needs needs = {0};
    assert_ok(action_needs_find(rules, &(policy_query){.query = *query}, &needs));
    buffer_printf(out, " %u %u %u %s", needs.topics, needs.near_named_path, needs.at_named_path,
                  buffer_text(&needs.conditions));
    rule_match_visit_candidates(rules, query, put_if_covering, &(covering_search){query->actions, out});
}

static request_action pick_action(void) {
    static const action_kind kinds[] = {ACTION_LOOKUP, ACTION_HOSTED, ACTION_HANDSHAKE, ACTION_UNREADABLE};
    if (!below(3))
        return (request_action){.kind = kinds[below(COUNT(kinds))],
                                .topics = TOPIC_MCP,
                                .name = SLICE("a"),
                                .reach = (repository_reach)below(REACH_KINDS)};
    return (request_action){.kind = ACTION_PLAIN,
                            .topics = below(2) ? TOPIC_GIT : 0,
                            .git = (git_verb)below(GIT_VERBS),
                            .reach = REACH_ONE,
                            .repository = pick("a/b A/b a/bb a/c b/b c/c c/d")};
}

static void compare_on_a_request(const policy *indexed, const policy *plain, const char *lines) {
    authority to;
    ip_address dialled;
    assert_ok(
        authority_parse(pick("a.test a.test a.test x.a.test aa.test ab.test b.test x.x.a.test api.github.com "
                             "10.0.0.1 10.1.0.1 [fd00::1] aaaaaaaaaaaaaaaaaaaaaaaa.test.b"),
                        below(5) ? 443 : 8443, &to));
    assert_true(
        address_parse(pick("10.0.0.1 10.0.0.3 10.1.0.1 192.0.2.1 fd00::1 fd00::2 64:ff9b::a00:1"), &dialled));
    CLEANUP(buffer_free) buffer path = {0}, expected = {0}, actual = {0};
    CLEANUP(action_list_free) action_list list = {.read_for = TOPIC_GIT | TOPIC_REPOSITORY | TOPIC_MCP};
    judge_query query = {.to = &to, .method = pick("GET GET POST _"), .now = DAYS((milliseconds)below(6))};
    if (query.method.length) {
        if (below(40))
            put_path(false, &path);
        buffer_put(&path, pick("_ _ _ _ / ?/a *"));
        query.path = buffer_view(&path);
        for (size_t left = below(3); left; left--)
            assert_ok(action_list_add(&list, pick_action()));
        query.actions = below(2) ? NULL : &list;
    }
    describe(plain, &query, &dialled, &expected);
    describe(indexed, &query, &dialled, &actual);
    if (!slice_equal(buffer_view(&expected), buffer_view(&actual)))
        fail_msg("%s%s %.*s gives\n%s, not\n%s", lines, to.host.text, SLICE_ARGS(query.path),
                 buffer_text(&actual), buffer_text(&expected));
}

TEST(the_index_changes_no_decision) {
    for (size_t round = 0; round < 300; round++) {
        OWNED(policy_free) policy *indexed = NULL, *plain = NULL;
        CLEANUP(buffer_free) buffer lines = {0};
        assert_ok(policy_new(&indexed));
        assert_ok(policy_new(&plain));
        add_both(indexed, plain, 0, SLICE("limit reads"));
        add_both(indexed, plain, 0, below(2) ? SLICE("default deny") : SLICE("credentials own"));
        for (unsigned number = 1, count = 20 + (unsigned)below(100); number <= count; number++) {
            size_t start = buffer_length(&lines);
            put_rule(1 + round % 3, round % 4 == 0, &lines);
            add_both(indexed, plain, number, slice_after(buffer_view(&lines), start));
            buffer_put_byte(&lines, '\n');
        }
        remove_trees(plain);
        for (size_t i = 0; i < 100; i++)
            compare_on_a_request(indexed, plain, buffer_text(&lines));
    }
}

static bool key_matches(slice pattern, match_purpose purpose, slice name) {
    CLEANUP(buffer_free) buffer key = {0};
    CLEANUP(arena_free) arena memory = {0};
    wildcard_tree tree = {0};
    tree_matches found = {.count = 0};
    pattern_key_put(pattern, purpose, &key);
    *wildcard_tree_place(&tree, buffer_view(&key), &memory) = &tree;
    assert_true(wildcard_tree_find(&tree, name, &found));
    return found.count;
}

TEST(a_key_matches_all_that_its_pattern_does) {
    for (size_t round = 0; round < 3000; round++) {
        CLEANUP(buffer_free) buffer text = {0};
        CLEANUP(target_free) target parsed = {0};
        put_pattern(&text);
        if (target_parse(buffer_view(&text), &parsed))
            continue;
        for (size_t i = 0; i < 40; i++) {
            CLEANUP(buffer_free) buffer typed = {0};
            for (size_t left = below(4); left; left--)
                buffer_put(&typed, pick("a a b x a. x. 1"));
            buffer_put(&typed, pick("a.test .test"));
            host name;
            for (match_purpose purpose = MATCH_TO_GRANT; purpose <= MATCH_TO_RESTRICT; purpose++)
                if (!host_parse(buffer_view(&typed), &name) && target_has_host(&parsed, &name, purpose) &&
                    !key_matches(slice_after(buffer_view(&text), 3), purpose, host_view(&name)))
                    fail_msg("%s matches %s", buffer_text(&text), name.text);
        }
    }
}

TEST(a_denial_that_can_run_away_is_tried_on_any_name) {
    assert_true(key_matches(SLICE("(a|aa)+\\.a\\.test"), MATCH_TO_RESTRICT, SLICE("aaa.b.test")));
    assert_true(key_matches(SLICE(".*.*.*.*\\.a\\.test"), MATCH_TO_RESTRICT, SLICE("aaa.b.test")));
    assert_false(key_matches(SLICE("(a|aa)+\\.a\\.test"), MATCH_TO_GRANT, SLICE("aaa.b.test")));
}

static void count_candidate(const rule *candidate, void *count) {
    (void)candidate;
    ++*(size_t *)count;
}

// Makes 250 rules, with a number between `before` and `after`. The request must be judged by that for 77.
static void expect_few_tried(const char *before, const char *after, const char *where, const char *path) {
    OWNED(policy_free) policy *rules = NULL;
    assert_ok(policy_new(&rules));
    for (unsigned number = 1; number <= 250; number++) {
        char line[128];
        text_format(line, sizeof line, "%s%u%s", before, number, after);
        assert_ok(policy_add_line(rules, "f", number, slice_of(line)));
    }
    authority to;
    assert_ok(authority_parse(slice_of(where), 443, &to));
    judge_query query = {.to = &to, .method = SLICE("GET"), .path = slice_of(path)};
    query.actions = &(action_list){.read_for = TOPIC_REPOSITORY};
    query.action = &(request_action){.reach = REACH_ONE, .repository = SLICE("acme/77")};
    const rule *by = judge_request(rules, &query).rule;
    assert_int_equal(by ? by->line : 0, 77);
    size_t count = 0;
    rule_filter filter = query_make_filter(&query);
    rule_index_visit_host(&rules->index, &to.host, &filter, count_candidate, &count);
    assert_in_range(count, 1, 3);
}

TEST(few_rules_are_tried) {
    expect_few_tried("allow a.test path=/a/", "", "a.test", "/a/77?b");
    expect_few_tried("deny a.test path=/a/", "/**", "a.test", "/A/%37%37/b");
    expect_few_tried("deny a.test path=/@a%2f", "", "a.test", "/@a/77");
    expect_few_tried("ask a.test path=/*/", "/*", "a.test", "/a/77/b");
    expect_few_tried("deny *.a.test path=/**/*-", "-*.zip", "b.a.test", "/a/b/c-77-d.zip");
    expect_few_tried("allow a.test repo=acme/", " methods=GET", "a.test", "/");
    expect_few_tried("allow a.test:", "", "a.test:77", "/");
    expect_few_tried("deny 10.", ".0.0/16", "10.77.0.1", "/");
    expect_few_tried("deny fd00:", "::/32", "[fd00:77::1]", "/");
    expect_few_tried("deny re:^(www\\.)?ads[0-9]+\\.a", "\\.test$", "ads1.a77.test", "/");
    expect_few_tried("allow re:([a-z]+\\.)*a", "\\.test:81", "b.c.a77.test:81", "/");
}

TEST(a_restriction_below_a_domain_lasts_as_long_as_any_rule) {
    OWNED(policy_free) policy *rules = NULL;
    assert_ok(policy_new(&rules));
    static const char *const lines[] = {"deny x.y.a.test until=1970-01-03", "ask z.a.test until=1970-01-05",
                                        "deny *.b.test c.test", "allow x.c.test",
                                        "deny re:d until=1970-01-02"};
    for (size_t i = 0; i < COUNT(lines); i++)
        assert_ok(policy_add_line(rules, "f", 1, slice_of(lines[i])));
    assert_true(policy_restricts_below(rules, SLICE("c.test"), 0));
    assert_false(policy_restricts_below(rules, SLICE("c.test"), DAYS(1)));
    assert_true(policy_restricts_below(rules, SLICE("y.a.test"), DAYS(1)));
    assert_false(policy_restricts_below(rules, SLICE("y.a.test"), DAYS(3)));
    assert_true(policy_restricts_below(rules, SLICE("a.test"), DAYS(3)));
    assert_false(policy_restricts_below(rules, SLICE("a.test"), DAYS(4)));
    assert_true(policy_restricts_below(rules, SLICE("b.test"), DAYS(4)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_changes_no_decision),
        cmocka_unit_test(a_key_matches_all_that_its_pattern_does),
        cmocka_unit_test(a_denial_that_can_run_away_is_tried_on_any_name),
        cmocka_unit_test(a_restriction_below_a_domain_lasts_as_long_as_any_rule),
        cmocka_unit_test(few_rules_are_tried),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
