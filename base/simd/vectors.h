// Operations on a vector of bytes. They are SSE2 or NEON, or plain loops where there is neither. A file may
// define SIMD_AVX2 or SIMD_PORTABLE first to choose otherwise.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef SIMD_AVX2
#include <immintrin.h>
#define SIMD_HAS_LOOKUP
// Marks each function that handles a vector.
#define SIMD_TARGET __attribute__((target("avx2,bmi,bmi2")))
enum { SIMD_WIDTH = 32 };
#else
#define SIMD_TARGET
enum { SIMD_WIDTH = 16 };
#endif

#if defined SIMD_AVX2 || defined SIMD_PORTABLE
#elif defined __SSE2__
#include <emmintrin.h>
#define SIMD_SSE2
#elif defined __AARCH64EL__
#include <arm_neon.h>
#define SIMD_NEON
#define SIMD_HAS_LOOKUP
#endif

#define SIMD_INLINE SIMD_TARGET __attribute__((always_inline)) static inline

// A comparison sets every bit of each lane where it holds.
typedef uint8_t __attribute__((vector_size(SIMD_WIDTH))) simd_bytes;
typedef int8_t __attribute__((vector_size(SIMD_WIDTH))) signed_bytes;
// At any address. On arm64, GCC 14 crashes on a parameter of this type.
typedef uint8_t __attribute__((vector_size(SIMD_WIDTH), aligned(1), may_alias)) stored_bytes;

SIMD_INLINE simd_bytes simd_load(const char *at) {
    return *(const stored_bytes *)at;
}

SIMD_INLINE void simd_store(char *at, simd_bytes bytes) {
    *(stored_bytes *)at = bytes;
}

// The range has fewer than 128 values. x86 compares only signed bytes, so it is moved to the top of those.
SIMD_INLINE simd_bytes simd_within(simd_bytes bytes, uint8_t first, uint8_t last) {
    return (simd_bytes)((signed_bytes)(bytes + (uint8_t)(INT8_MAX - last)) >
                        (int8_t)(INT8_MAX - 1 - (last - first)));
}

// One bit for each lane of a comparison, the first lane lowest.
SIMD_INLINE uint32_t simd_bits(simd_bytes compared) {
#ifdef SIMD_AVX2
    return (uint32_t)_mm256_movemask_epi8((__m256i)compared);
#elif defined SIMD_SSE2
    return (uint32_t)_mm_movemask_epi8((__m128i)compared);
#elif defined SIMD_NEON
    uint8x16_t bits = compared & (simd_bytes){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vaddv_u8(vget_low_u8(bits)) | (uint32_t)vaddv_u8(vget_high_u8(bits)) << 8;
#else
    uint32_t bits = 0;
    for (unsigned i = 0; i < SIMD_WIDTH; i++)
        bits |= (compared[i] & 1U) << i;
    return bits;
#endif
}

#ifdef SIMD_HAS_LOOKUP
// Each index is under 16.
SIMD_INLINE simd_bytes simd_look_up(const char table[16], simd_bytes indexes) {
#ifdef SIMD_AVX2
    __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (simd_bytes)_mm256_shuffle_epi8(twice, (__m256i)indexes);
#else
    return vqtbl1q_u8(simd_load(table), indexes);
#endif
}
#endif
