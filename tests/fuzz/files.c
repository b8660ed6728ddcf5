// stile's own files: the rules and the vault.
#include "tests/fuzz/fuzz.h"

#include "proxy/policy/contents.h"
#include "proxy/policy/judge.h"
#include "vault/keys/envelope.h"
#include "vault/store/contents.h"

static bool are_same(const rule *a, const rule *b) {
    return a && b ? a->line == b->line && strcmp(a->text, b->text) == 0 : a == b;
}

// The first line is a path. The worker's copy of the rules must judge it as the keeper's does, even with no
// tree to narrow the search.
void fuzz_rules(slice input) {
    slice path = slice_cut(&input, '\n');
    OWNED(policy_free) policy *rules = NULL, *copy = NULL, *respelled = NULL;
    REQUIRE(!policy_new(&rules) && !policy_new(&respelled));
    for (unsigned line = 1; input.length; line++)
        if (policy_add_line(rules, "rules", line, slice_cut(&input, '\n')))
            return;
    CLEANUP(buffer_free) buffer packed = {0};
    policy_pack(rules, &packed);
    REQUIRE(!policy_unpack(buffer_view(&packed), &copy));
    for (size_t i = 0; i < copy->rule_count; i++)
        copy->rules[i]->tree = NULL;
    size_t cursor = 0, other_cursor = 0;
    for (const rule *each = NULL; (each = policy_next_rule(rules, &cursor)) && cursor < 8;) {
        REQUIRE(!policy_add_line(respelled, "rules", 1, slice_of(each->text)));
        REQUIRE(strcmp(policy_next_rule(respelled, &other_cursor)->text, each->text) == 0);
        authority to;
        if (!judge_example_of(&each->target, &to) || !slice_starts_with(path, SLICE("/")))
            continue;
        judge_query query = {.to = &to, .method = SLICE("GET"), .path = path, .now = 1};
        rule_decision found = judge_request(rules, &query), walked = judge_request(copy, &query);
        REQUIRE(found.verdict == walked.verdict && are_same(found.rule, walked.rule) &&
                are_same(found.inspection_rule, walked.inspection_rule));
        REQUIRE(!scope_has(&each->scope, query.method, path, MATCH_TO_GRANT) ||
                scope_has(&each->scope, query.method, path, MATCH_TO_RESTRICT));
    }
}

// The input is tried as a file, and as what a file holds.
void fuzz_vault(slice input) {
    OWNED(secret_value_free) secret_value *key = NULL;
    REQUIRE(!secret_value_new(SLICE(PLANTED), &key));
    CLEANUP(buffer_free) buffer sealed = {0}, opened = {0}, written = {0}, again = {0};
    envelope file;
    REQUIRE(envelope_parse(input, &file) || envelope_open(&file, key, &opened));
    REQUIRE(!envelope_seal(SLICE("file"), slice_head(input, 8), key, input, &sealed));
    buffer_clear(&opened);
    REQUIRE(!envelope_parse(buffer_view(&sealed), &file) && !envelope_open(&file, key, &opened) &&
            slice_equal(buffer_view(&opened), input));
    CLEANUP(contents_free) vault_contents contents = {0}, reread = {0};
    if (contents_parse(input, &contents))
        return;
    REQUIRE(!contents_write(&contents, &written) && !contents_parse(buffer_view(&written), &reread) &&
            !contents_write(&reread, &again));
    REQUIRE(slice_equal(buffer_view(&written), buffer_view(&again)));
    OWNED(credentials_free) credentials *indexed = NULL;
    REQUIRE(credentials_new(&reread.secrets, &indexed) != STATUS_NO_MEMORY);
}
