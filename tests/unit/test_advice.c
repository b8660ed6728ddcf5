// For generated rules and requests: the command that is advised makes the refused thing work, and nothing
// else.
#include "proxy/policy/advice.h"
#include "tests/unit/check.h"

enum { CASES = 2000 };

static const char *const places[] = {"a.x.test:443", "a.x.test:80", "a.x.test:22", "b.x.test:443",
                                     "x.test:443"};
static const char *const requests[] = {"",           "GET /v1/a", "GET /v1/b", "DELETE /v1/a",
                                       "GET /admin", "GET /v1/*"};
enum { PROBES = COUNT(places) * COUNT(requests) };

static uint32_t seed = 1;

static size_t draw(size_t count) {
    seed = seed * 1664525 + 1013904223;
    return (seed >> 8) % count;
}

#define PICK(...)                                                                                            \
    ({                                                                                                       \
        static const char *const choices[] = {__VA_ARGS__};                                                  \
        choices[draw(COUNT(choices))];                                                                       \
    })

static void generate(buffer *out) {
    buffer_printf(out, "%s\n", PICK("default ask", "default deny"));
    buffer_printf(out, "%s\n", PICK("", "", "inspect all", "guard preset=keys"));
    for (size_t count = draw(5); count--;) {
        const char *action = PICK("allow", "allow", "allow", "ask", "deny");
        buffer_printf(out, "%s %s", action,
                      PICK("a.x.test", "a.x.test:443", "a.x.test:22", "*.x.test", "re:.\\.x\\.test"));
        buffer_put_text(out, PICK("", "", "", " methods=GET", " path=/v1/**", " methods=DELETE path=/v1/a"));
        if (strcmp(action, "deny") != 0) {
            buffer_put_text(out, PICK("", "", " inspect", " tunnel", " raw"));
            buffer_put_text(out, PICK("", "", " private", " mask", " upload=1M"));
        }
        buffer_put_byte(out, '\n');
    }
}

static policy *read_rules(slice lines) {
    policy *rules = NULL;
    assert_ok(policy_new(&rules));
    while (lines.length)
        assert_ok(policy_add_line(rules, "f", 1, slice_cut(&lines, '\n')));
    return rules;
}

static policy_query ask_for(size_t probe, bool pinned, authority *to) {
    slice request = slice_of(requests[probe % COUNT(requests)]), method = slice_cut(&request, ' ');
    assert_ok(authority_parse(slice_of(places[probe / COUNT(requests)]), 0, to));
    return (policy_query){
        .query = {.to = to, .method = method, .path = request, .pinned = pinned, .now = DAYS(1)}};
}

static rule_decision judge_probe(const policy *rules, size_t probe, bool pinned) {
    authority to;
    policy_query asked = ask_for(probe, pinned, &to);
    return policy_query_judge(rules, &asked);
}

// As a shell and `stile allow` would.
static policy *follow(slice lines, slice command) {
    CLEANUP(buffer_free) buffer all = {0};
    buffer_put(&all, lines);
    assert_true(slice_skip(&command, SLICE("stile ")));
    while (command.length)
        buffer_put(&all, slice_cut(&command, '\''));
    return read_rules(buffer_view(&all));
}

typedef struct {
    buffer lines, command;
    policy *before;
    bool pinned;
    size_t probe;
} trial;

#define REQUIRE(holds, other)                                                                                \
    do {                                                                                                     \
        if (!(holds))                                                                                        \
            fail_msg("%s%s %s%s: `%s`, at %s %s: %s", buffer_text(&self->lines),                             \
                     places[self->probe / COUNT(requests)], requests[self->probe % COUNT(requests)],         \
                     self->pinned ? " (pinned)" : "", buffer_text(&self->command),                           \
                     places[(other) / COUNT(requests)], requests[(other) % COUNT(requests)], #holds);        \
    } while (0)

static bool is_connection(size_t probe) {
    return probe % COUNT(requests) == 0;
}

static size_t connection_of(size_t probe) {
    return probe - probe % COUNT(requests);
}

static void check_allowing(trial *self) {
    OWNED(policy_free) policy *after = follow(buffer_view(&self->lines), buffer_view(&self->command));
    REQUIRE(judge_probe(after, self->probe, self->pinned).verdict == VERDICT_ALLOW, self->probe);
    bool had_some =
        judge_probe(self->before, connection_of(self->probe), self->pinned).verdict == VERDICT_ALLOW;
    for (size_t other = 0; other < PROBES; other++) {
        rule_decision was = judge_probe(self->before, other, self->pinned),
                      is = judge_probe(after, other, self->pinned);
        if (is.verdict > was.verdict) {
            REQUIRE(connection_of(other) == connection_of(self->probe) && !was.rule, other);
            REQUIRE(other == self->probe || !had_some, other);
            REQUIRE(is.inspect || !policy_get_settings(after)->guard_count, other);
        } else if (was.verdict == VERDICT_ALLOW) {
            REQUIRE(is.private <= was.private && is.raw <= was.raw && is.inspect >= was.inspect, other);
        }
    }
}

static bool has_option(const rule_decision *judged, advised_option option) {
    const bool options[] = {[ADVISE_PRIVATE] = judged->private,
                            [ADVISE_RAW] = judged->raw,
                            [ADVISE_TUNNEL] = !judged->inspect,
                            [ADVISE_MASK] = judged->mask};
    return options[option];
}

static void check_adding(trial *self, advised_option added) {
    OWNED(policy_free) policy *after = follow(buffer_view(&self->lines), buffer_view(&self->command));
    rule_decision result = judge_probe(after, self->probe, self->pinned);
    REQUIRE(result.verdict == VERDICT_ALLOW && has_option(&result, added), self->probe);
    for (size_t other = 0; other < PROBES; other++) {
        rule_decision was = judge_probe(self->before, other, self->pinned),
                      is = judge_probe(after, other, self->pinned);
        REQUIRE(is.verdict == was.verdict, other);
        REQUIRE(is.upload_rule || !was.upload_rule, other);
        REQUIRE(is.inspect >= was.inspect || !policy_get_settings(after)->guard_count, other);
        for (advised_option option = 0; option <= ADVISE_MASK && was.verdict == VERDICT_ALLOW; option++) {
            bool is_meant = connection_of(other) == connection_of(self->probe) &&
                            (option == added || (added == ADVISE_RAW && option == ADVISE_TUNNEL));
            REQUIRE(is_meant || has_option(&is, option) <= has_option(&was, option), other);
        }
    }
}

// Counts the advice that was given, by option, and then to allow.
static void try_probe(trial *self, size_t *given) {
    authority to;
    policy_query asked = ask_for(self->probe, self->pinned, &to);
    decision ruled = exceptions_rule(&(exception_list){0}, self->before, &asked);
    buffer_clear(&self->command);
    if (ruled.by_rules.verdict != VERDICT_ALLOW) {
        if (advice_to_allow(self->before, &asked, &self->command) == STATUS_OK) {
            given[ADVISE_MASK + 1]++;
            check_allowing(self);
        }
        return;
    }
    for (advised_option option = 0; option <= ADVISE_MASK; option++) {
        // The first two are met by a connection, and `mask` by a request. So is `private`, unless in a
        // tunnel.
        bool is_met =
            option == ADVISE_RAW || option == ADVISE_TUNNEL
                ? is_connection(self->probe)
                : !is_connection(self->probe) || (option == ADVISE_PRIVATE && !ruled.by_rules.inspect);
        buffer_clear(&self->command);
        if (is_met && !has_option(&ruled.by_rules, option) &&
            advice_to_add(self->before, &asked, &ruled, option, &self->command) == STATUS_OK) {
            given[option]++;
            check_adding(self, option);
        }
    }
}

TEST(advice_works_and_opens_nothing_more) {
    size_t given[ADVISE_MASK + 2] = {0};
    for (size_t i = 0; i < CASES; i++) {
        trial self = {.pinned = draw(4) == 0};
        generate(&self.lines);
        self.before = read_rules(buffer_view(&self.lines));
        for (self.probe = draw(3); self.probe < PROBES; self.probe += 1 + draw(5))
            try_probe(&self, given);
        policy_free(self.before);
        buffer_free(&self.lines);
        buffer_free(&self.command);
    }
    for (size_t i = 0; i < COUNT(given); i++)
        assert_true(given[i] >= 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(advice_works_and_opens_nothing_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
