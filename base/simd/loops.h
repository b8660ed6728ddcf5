// The one source of every version of simd.h's loops. A file that includes it makes a version with SIMD_LOOPS.
#pragma once

#include "base/simd/simd.h"
#include "base/simd/vectors.h"

// Sets each lane at which something starts. It may load LOOKAHEAD bytes beyond its own.
typedef simd_bytes lane_test(const char *at, const void *context);
enum { LOOKAHEAD = 2 };

SIMD_INLINE uint64_t test_block(const char *block, lane_test *test, const void *context) {
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < SIMD_BLOCK; i += SIMD_WIDTH)
        bits |= (uint64_t)simd_bits(test(block + i, context)) << i;
    return bits;
}

SIMD_INLINE size_t skip_blocks(slice text, size_t at, lane_test *test, const void *context) {
    if (text.length < SIMD_BLOCK + LOOKAHEAD || at >= text.length - LOOKAHEAD)
        return at;
    size_t last = text.length - LOOKAHEAD - SIMD_BLOCK;
    for (; at < last; at += SIMD_BLOCK) {
        simd_bytes any = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < SIMD_BLOCK; i += SIMD_WIDTH)
            any |= test(text.data + at + i, context);
        if (__builtin_expect(simd_bits(any) != 0, 0))
            return at + (size_t)__builtin_ctzll(test_block(text.data + at, test, context));
    }
    // The last block overlaps what has been searched.
    uint64_t bits = test_block(text.data + last, test, context) >> (at - last);
    return bits ? at + (size_t)__builtin_ctzll(bits) : last + SIMD_BLOCK;
}

#ifdef SIMD_HAS_LOOKUP
// Each pair lies at the low bits of `first ^ second`.
typedef struct {
    char firsts[16], seconds[16];
} pair_table;

SIMD_INLINE simd_bytes test_pairs(const char *at, const void *context) {
    const pair_table *table = context;
    simd_bytes first = simd_load(at), second = simd_load(at + 1), slot = (first ^ second) & 15;
    return (simd_bytes)((first == simd_look_up(table->firsts, slot)) &
                        (second == simd_look_up(table->seconds, slot)));
}

SIMD_TARGET static size_t skip_to_pair(slice text, size_t at, const simd_pair pairs[SIMD_PAIRS]) {
    pair_table table = {.firsts = {1}}; // or two zeros would match an empty first slot
    for (size_t i = 0; i < SIMD_PAIRS; i++) {
        int slot = (pairs[i].first ^ pairs[i].second) & 15;
        table.firsts[slot] = pairs[i].first;
        table.seconds[slot] = pairs[i].second;
    }
    return skip_blocks(text, at, test_pairs, &table);
}
#else
SIMD_INLINE simd_bytes test_pairs(const char *at, const void *context) {
    const simd_pair *pairs = context;
    simd_bytes first = simd_load(at), second = simd_load(at + 1), found = {0};
#pragma GCC unroll 6
    for (size_t i = 0; i < SIMD_PAIRS; i++)
        found |= (simd_bytes)((first == (uint8_t)pairs[i].first) & (second == (uint8_t)pairs[i].second));
    return found;
}

SIMD_TARGET static size_t skip_to_pair(slice text, size_t at, const simd_pair pairs[SIMD_PAIRS]) {
    return skip_blocks(text, at, test_pairs, pairs);
}
#endif

SIMD_INLINE simd_bytes test_escapes(const char *at, const void *context) {
    (void)context;
    simd_bytes first = simd_load(at), second = simd_load(at + 1);
    return ((simd_bytes)(first == '%') & simd_within(second, '0', 'f')) |
           (simd_bytes)((first == '\\') & ((second == 'u') | (second == '/')));
}

SIMD_TARGET static size_t skip_to_escape(slice text, size_t at) {
    return skip_blocks(text, at, test_escapes, NULL);
}

SIMD_INLINE simd_bytes test_quotes(const char *at, const void *context) {
    (void)context;
    simd_bytes is_escaped = (simd_bytes)(simd_load(at + 1) == '\\') & ~(simd_bytes)(simd_load(at) == '\\');
    return (simd_bytes)(simd_load(at + 2) == '"') & ~is_escaped;
}

SIMD_TARGET static size_t skip_to_quote(slice text, size_t at) {
    return skip_blocks(text, at, test_quotes, NULL);
}

SIMD_INLINE simd_bytes test_digits(const char *at, const void *context) {
    (void)context;
    simd_bytes bytes = simd_load(at);
    return simd_within(bytes | 0x20, 'a', 'z') | simd_within(bytes, '/', '9') |
           (simd_bytes)((bytes == '+') | (bytes == '-') | (bytes == '_'));
}

// Keeps each bit that starts SIMD_RUN set ones.
SIMD_INLINE uint64_t run_starts(uint64_t bits) {
    _Static_assert(SIMD_RUN == 1 + 1 + 2 + 4 + 8 + 8, "the shifts must add up");
    bits &= bits >> 1;
    bits &= bits >> 2;
    bits &= bits >> 4;
    bits &= bits >> 8;
    return bits & bits >> 8;
}

SIMD_TARGET static size_t skip_to_digits(slice text, size_t at) {
    size_t carried = 0; // the digits just before `at`
    for (; at + SIMD_BLOCK <= text.length; at += SIMD_BLOCK) {
        uint64_t bits = test_block(text.data + at, test_digits, NULL), starts = run_starts(bits);
        if (bits == UINT64_MAX || carried + (size_t)__builtin_ctzll(~bits) >= SIMD_RUN)
            return at - carried;
        if (starts)
            return at + (size_t)__builtin_ctzll(starts);
        carried = (size_t)__builtin_clzll(~bits);
    }
    return at - carried;
}

// Vectors do not help with scattered loads. It gains from BMI2's shifts, and from having no branch to guess.
SIMD_TARGET static uint64_t sample(const simd_filter *filter, const char *at, size_t stride, size_t count) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        bits = bits * 2 + simd_filter_has(filter, simd_load_word(at + i * stride));
    return bits;
}

#define SIMD_LOOPS(name)                                                                                     \
    { name, skip_to_pair, skip_to_escape, skip_to_quote, skip_to_digits, sample }
