// Each version of the loops that this processor can run, against loops that take a byte at a time.
#define SIMD_PORTABLE
#include "base/simd/loops.h"
#include "tests/unit/check.h"

#include <stdlib.h>

static const simd_loops portable = SIMD_LOOPS("portable");
static const simd_loops *versions[3] = {&portable, &simd_baseline};
static size_t version_count = 2;

// The second set leaves the table's first slot empty.
static const simd_pair pair_sets[][SIMD_PAIRS] = {
    {{'\x1f', '\x8b'}, {'P', 'A'}, {'P', 'K'}, {'\0', 'x'}, {'H', '4'}, {'U', 'E'}},
    {{'\xff', '\xfe'}, {'\0', '\2'}, {'\3', '\0'}, {'\x80', '\x84'}, {'a', 'd'}, {'%', '#'}},
};

static uint64_t draw(void) {
    static uint64_t state = 1;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

typedef enum { PAIRS, OTHER_PAIRS, ESCAPE, QUOTE, DIGITS, SEARCH_COUNT } search;

static bool is_digit(char c) {
    return c && strchr("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_", c);
}

static bool starts_with(search sought, slice text) {
    const char *at = text.data;
    switch (sought) {
    case ESCAPE:
        return text.length > 1 && ((at[0] == '%' && at[1] >= '0' && at[1] <= 'f') ||
                                   (at[0] == '\\' && (at[1] == 'u' || at[1] == '/')));
    case QUOTE:
        return text.length > 2 && at[2] == '"' && (at[1] != '\\' || at[0] == '\\');
    case DIGITS:
        return text.length >= SIMD_RUN && slice_all(slice_head(text, SIMD_RUN), is_digit);
    default:
        for (const simd_pair *each = pair_sets[sought]; each < pair_sets[sought] + SIMD_PAIRS; each++)
            if (text.length > 1 && at[0] == each->first && at[1] == each->second)
                return true;
        return false;
    }
}

static size_t skip_with(const simd_loops *version, search sought, slice text, size_t at) {
    return sought == ESCAPE   ? version->skip_to_escape(text, at)
           : sought == QUOTE  ? version->skip_to_quote(text, at)
           : sought == DIGITS ? version->skip_to_digits(text, at)
                              : version->skip_to_pair(text, at, pair_sets[sought]);
}

static bool may_stop_short(search sought, slice text, size_t at) {
    return sought == DIGITS ? at + SIMD_BLOCK + SIMD_RUN >= text.length
                            : at + 2 >= text.length || text.length < SIMD_BLOCK + 2;
}

// Tries every `step`th start.
static void check(search sought, slice text, size_t step) {
    for (size_t at = 0, first = 0; at <= text.length; at += step) {
        for (first = size_max(first, at);
             first < text.length && !starts_with(sought, slice_after(text, first));)
            first++;
        size_t expected = skip_with(&portable, sought, text, at);
        if (expected < at || expected > first ||
            (expected < first && !may_stop_short(sought, text, expected)))
            fail_msg("search %u from %zu of %zu gave %zu, not %zu", sought, at, text.length, expected, first);
        for (size_t i = 1; i < version_count; i++)
            if (skip_with(versions[i], sought, text, at) != expected)
                fail_msg("%s differs in search %u from %zu of %zu", versions[i]->name, sought, at,
                         text.length);
    }
}

// Its end is the end of the memory, so that AddressSanitizer sees a read beyond it.
static char *allocate_blanks(size_t length) {
    char *text = malloc(size_max(length, 1));
    assert_non_null(text);
    return memset(text, ' ', length);
}

static void plant(char *text, size_t length, size_t at, slice planted) {
    for (size_t i = 0; i < planted.length && at + i < length; i++)
        text[at + i] = planted.data[i];
}

TEST(one_match_is_found_at_each_place_of_each_length) {
    const slice matches[] = {SLICE("\x1f\x8b"), SLICE("\3\0"), SLICE("%41"), SLICE("\\\\\""),
                             SLICE("AZaz09+/-_AZaz09+/-_AZaz")};
    for (search sought = 0; sought < SEARCH_COUNT; sought++)
        for (size_t length = 0; length <= 3 * SIMD_BLOCK + 4; length++)
            for (size_t at = 0; at <= length; at++) {
                size_t misalignment = (length + at) % 32;
                char *memory = allocate_blanks(misalignment + length), *text = memory + misalignment;
                plant(text, length, at, matches[sought]);
                check(sought, (slice){text, length}, size_max(at, length / 2 + 1));
                free(memory);
            }
}

TEST(every_two_bytes_are_told_apart) {
    for (unsigned both = 0; both <= UINT16_MAX; both++) {
        char text[SIMD_BLOCK + 2];
        memset(text, ' ', sizeof text);
        plant(text, sizeof text, both % (SIMD_BLOCK - 1),
              slice_bytes((uint8_t[]){both >> 8 & 255, both & 255, '"'}, 3));
        for (search sought = 0; sought < DIGITS; sought++)
            check(sought, (slice){text, sizeof text}, SIZE_MAX);
    }
}

TEST(only_a_digit_completes_a_run_in_each_lane) {
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
        for (size_t at = 0; at < SIMD_BLOCK; at++) {
            char text[4 * SIMD_BLOCK];
            memset(text, ' ', sizeof text);
            memset(text + at, 'a', SIMD_RUN);
            text[at + SIMD_RUN / 2] = (char)byte;
            check(DIGITS, (slice){text, sizeof text}, SIZE_MAX);
        }
}

TEST(random_and_hostile_texts_give_the_same_from_each_start) {
    const slice alphabets[] = {SLICE("\\"),
                               SLICE("\0"),
                               SLICE("\\\\\\\""),
                               SLICE("%%%%%\\/g`u0"),
                               SLICE("PPUH\0\x1f\x8b\xff\xfe\x80\x84KAE4x"),
                               SLICE("AZaz09+/-_AZaz09+/-_AZa@"),
                               {0}};
    for (size_t round = 0; round < 40 * COUNT(alphabets); round++) {
        slice alphabet = alphabets[round % COUNT(alphabets)];
        size_t length = draw() % (6 * (size_t)SIMD_BLOCK);
        char *text = allocate_blanks(length);
        for (size_t i = 0; i < length; i++)
            text[i] = (char)(alphabet.length ? alphabet.data[draw() % alphabet.length] : (char)draw());
        for (search sought = 0; sought < SEARCH_COUNT; sought++)
            check(sought, (slice){text, length}, 1);
        free(text);
    }
}

TEST(a_sample_has_a_bit_for_each_word_in_the_filter) {
    for (size_t stride = 1; stride <= 16; stride++)
        for (size_t count = 1; count <= SIMD_SAMPLES_MAX; count++) {
            uint64_t cells[32] = {0}, added = 0, expected = 0;
            simd_filter filter = {cells, draw() | 1, 64 - 5};
            size_t length = (count - 1) * stride + sizeof(uint64_t);
            char *text = allocate_blanks(length);
            for (size_t i = 0; i < length; i++)
                text[i] = (char)draw();
            for (size_t i = 0; i < count; i++) {
                added = added << 1 | draw() % 2;
                if (added & 1)
                    simd_filter_add(&filter, simd_load_word(text + i * stride));
            }
            for (size_t i = 0; i < count; i++)
                expected = expected << 1 | simd_filter_has(&filter, simd_load_word(text + i * stride));
            assert_true((expected & added) == added);
            for (size_t i = 0; i < version_count; i++)
                assert_true(versions[i]->sample(&filter, text, stride, count) == expected);
            free(text);
        }
}

TEST(the_fastest_version_is_chosen) {
    assert_true(simd == versions[version_count - 1]);
}

int main(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
        versions[version_count++] = &simd_avx2;
#endif
    print_message("%zu versions, of which %s is in use\n", version_count, simd->name);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_match_is_found_at_each_place_of_each_length),
        cmocka_unit_test(every_two_bytes_are_told_apart),
        cmocka_unit_test(only_a_digit_completes_a_run_in_each_lane),
        cmocka_unit_test(random_and_hostile_texts_give_the_same_from_each_start),
        cmocka_unit_test(a_sample_has_a_bit_for_each_word_in_the_filter),
        cmocka_unit_test(the_fastest_version_is_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
