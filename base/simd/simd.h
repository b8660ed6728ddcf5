// The loops that read every byte of a body, in the fastest version that this processor can run.
#pragma once

#include "base/slice.h"

#include <endian.h>

enum {
    SIMD_BLOCK = 64, // bytes that a search takes at once, to branch less
    SIMD_PAIRS = 6,
    SIMD_RUN = 24,
    SIMD_SAMPLES_MAX = 64,
};

// No two may have the same low four bits in `first ^ second`.
typedef struct {
    char first, second;
} simd_pair;

// A Bloom filter of words. The top bits of `word * multiplier` choose a cell, and the next choose two bits in
// it.
typedef struct {
    uint64_t *cells;
    uint64_t multiplier;
    unsigned shift; // 64, less the logarithm of the number of cells
} simd_filter;

// Each `skip` gives the first offset from `at` on where what it seeks starts. It may instead stop short,
// within the last two bytes or in a text of under SIMD_BLOCK + 2. So the caller checks the place, and calls
// again from the next. `at` is at most the text's length, and so is the result.
typedef struct {
    const char *name;
    size_t (*skip_to_pair)(slice text, size_t at, const simd_pair pairs[SIMD_PAIRS]);
    // \u, \/, or % and a character from 0 to f.
    size_t (*skip_to_escape)(slice text, size_t at);
    // Any two bytes and then a quote, unless only the second is a backslash.
    size_t (*skip_to_quote)(slice text, size_t at);
    // SIMD_RUN digits of base64, in either alphabet. This one may stop short anywhere in the last
    // SIMD_BLOCK + SIMD_RUN bytes.
    size_t (*skip_to_digits)(slice text, size_t at);
    // Reads `count` little-endian words, `stride` bytes apart. Gives a bit for each that is in the filter,
    // the last word's lowest.
    uint64_t (*sample)(const simd_filter *filter, const char *at, size_t stride, size_t count);
} simd_loops;

// Chosen before main.
extern const simd_loops *simd;
// `baseline` is SSE2 or NEON. Only x86-64 has `avx2`, which may run only if `simd` points at it.
extern const simd_loops simd_baseline, simd_avx2;

// A load at any alignment, which compiles to one instruction.
static inline uint64_t simd_load_word(const char *at) {
    typedef uint64_t __attribute__((aligned(1), may_alias)) loose_word;
    return le64toh(*(const loose_word *)at);
}

static inline bool simd_filter_has(const simd_filter *self, uint64_t word) {
    uint64_t hash = word * self->multiplier, cell = self->cells[hash >> self->shift];
    return cell >> (hash >> (self->shift - 6)) % 64 & cell >> (hash >> (self->shift - 12)) % 64 & 1;
}

static inline void simd_filter_add(const simd_filter *self, uint64_t word) {
    uint64_t hash = word * self->multiplier;
    self->cells[hash >> self->shift] |=
        UINT64_C(1) << (hash >> (self->shift - 6)) % 64 | UINT64_C(1) << (hash >> (self->shift - 12)) % 64;
}
