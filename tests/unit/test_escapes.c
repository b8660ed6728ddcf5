// What reaches the owner's terminal under `stile run`, and what is believed of its input.
#include "run/terminal/escape_filter.h"
#include "run/terminal/fence.h"
#include "tests/unit/check.h"

// Feeds one byte at a time. `expected` has a | after each piece.
static void assert_pieces(const char *output, const char *expected) {
    CLEANUP(escape_filter_free) escape_filter filter = {.utf8 = true};
    CLEANUP(buffer_free) buffer pieces = {0};
    for (slice rest = slice_of(output); rest.length;) {
        slice byte = slice_take(&rest, 1);
        for (slice piece; (piece = escape_filter_next(&filter, &byte)).length;)
            buffer_printf(&pieces, "%.*s|", SLICE_ARGS(piece));
    }
    assert_slice(buffer_view(&pieces), expected);
}

TEST(sequences_and_characters_stay_whole) {
    assert_pieces("a\033[1;31m€\033(0", "a|\033[1;31m|€|\033(0|");
    assert_pieces("\033]0;é\a\033Pq\a\033\\", "\033]0;é\a|\033Pq\a\033\\|");
    assert_pieces("\033Ptmux;\033\033]9;x\a\033\\z", "\033Ptmux;\033\033]9;x\a\033\\|z|");
    assert_pieces("\xe2x", "\xe2|x|");
}

TEST(a_query_cannot_hide) {
    assert_pieces("a\033[6", "a|");
    assert_pieces("\033[6\030n", "\030|n|");
    assert_pieces("\033]0;title\033[6n\a", "\033[6n|\a|");
    assert_pieces("\005\xc2\x9bn", "\xc2\xa0|n|");
    assert_pieces("\xc2\005\x9bn", "\xc2|\xa0|n|");
    assert_pieces("\033]0;\xc2\x9c\a", "\033]0;\xc2\xa0\a|");
}

TEST(only_known_sequences_are_silent) {
    static const char *const silent[] = {"text",    "\033[38:5:1m", "\033[?25l", "\033[2 q",
                                         "\033[!p", "\033(B",       "\033]2;x\a"};
    static const char *const asking[] = {"\033[c",        "\033[6n",        "\033[?1$p", "\033[>q",
                                         "\033[?u",       "\033[?4m",       "\033[21t",  "\033Z",
                                         "\033]52;c;?\a", "\033P$qm\033\\", "\033[?1;1S"};
    for (size_t i = 0; i < COUNT(silent); i++)
        assert_false(escape_may_get_reply(slice_of(silent[i])));
    for (size_t i = 0; i < COUNT(asking); i++)
        assert_true(escape_may_get_reply(slice_of(asking[i])));
}

static void reply_to(slice queries, buffer *out) {
    while (queries.length)
        buffer_put_text(out, slice_is(slice_take(&queries, 4), "\033[6n") ? "\033[1;1R" : "\033[0n");
}

TEST(a_fence_is_passed_only_by_its_own_replies) {
    CLEANUP(buffer_free) buffer forged = {0}, asked = {0}, input = {0};
    fence guess, real;
    fence_raise(&guess, 0, &forged);
    fence_raise(&real, 0, &asked);
    reply_to(buffer_view(&forged), &input);
    buffer_put_text(&input, "y\033[?1;2$y");
    slice rest = buffer_view(&input);
    assert_false(fence_pass(&real, &rest, 0));

    buffer_clear(&input);
    reply_to(buffer_view(&asked), &input);
    buffer_put_text(&input, "after");
    rest = buffer_view(&input);
    assert_true(fence_pass(&real, &rest, 0));
    assert_slice(rest, "after");
}

TEST(endless_replies_do_not_keep_a_fence_up) {
    CLEANUP(buffer_free) buffer asked = {0};
    fence real;
    fence_raise(&real, 0, &asked);
    assert_int_equal(fence_patience(&real, SECONDS(2)), 0);
    assert_false(fence_pass(&real, &SLICE("\033[0n"), SECONDS(9)));
    assert_int_equal(fence_patience(&real, SECONDS(9)), SECONDS(1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sequences_and_characters_stay_whole),
        cmocka_unit_test(a_query_cannot_hide),
        cmocka_unit_test(only_known_sequences_are_silent),
        cmocka_unit_test(a_fence_is_passed_only_by_its_own_replies),
        cmocka_unit_test(endless_replies_do_not_keep_a_fence_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
