// Sixteen bytes at a time. The compiler turns these into SSE2 or NEON, or into plain loops where
// there is neither.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#elif defined __AARCH64EL__
#include <arm_neon.h>
#endif

// A search that seldom finds anything takes a block at a time, to branch less.
enum { SIMD_WIDTH = 16, SIMD_BLOCK = 64 };

// A comparison sets every bit of each lane where it holds.
typedef uint8_t __attribute__((vector_size(SIMD_WIDTH))) simd_bytes;
// At any address. On arm64, GCC 14 crashes on a parameter of this type.
typedef uint8_t __attribute__((vector_size(SIMD_WIDTH), aligned(1), may_alias)) stored_bytes;

static inline simd_bytes simd_load(const char *at) {
    return *(const stored_bytes *)at;
}

static inline void simd_store(char *at, simd_bytes bytes) {
    *(stored_bytes *)at = bytes;
}

static inline simd_bytes simd_within(simd_bytes bytes, uint8_t first, uint8_t last) {
    return (simd_bytes)((simd_bytes)(bytes - first) <= (uint8_t)(last - first));
}

// One bit for each lane of a comparison, the first lane lowest.
static inline unsigned simd_bits_portably(simd_bytes compared) {
    unsigned bits = 0;
    for (unsigned i = 0; i < SIMD_WIDTH; i++)
        bits |= (compared[i] & 1U) << i;
    return bits;
}

static inline unsigned simd_bits(simd_bytes compared) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)compared);
#elif defined __AARCH64EL__
    uint8x16_t bits = compared & (simd_bytes){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vaddv_u8(vget_low_u8(bits)) | (unsigned)vaddv_u8(vget_high_u8(bits)) << 8;
#else
    return simd_bits_portably(compared);
#endif
}

// The next offset from `at` on at which `test` sets a lane, or one too near the end to load a block at.
// `test` may load one byte beyond its sixteen.
__attribute__((always_inline)) static inline size_t simd_skip(const char *text, size_t length, size_t at,
                                                              simd_bytes (*test)(const char *at)) {
    for (; at + SIMD_BLOCK < length; at += SIMD_BLOCK) {
        simd_bytes any = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < SIMD_BLOCK; i += SIMD_WIDTH)
            any |= test(text + at + i);
        if (!simd_bits(any))
            continue;
        uint64_t bits = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < SIMD_BLOCK; i += SIMD_WIDTH)
            bits |= (uint64_t)simd_bits(test(text + at + i)) << i;
        return at + (size_t)__builtin_ctzll(bits);
    }
    return at;
}
