// Sixteen bytes at a time. The compiler turns these into SSE2 or NEON, or into plain loops where there is
// neither.
#pragma once

#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#elif defined __AARCH64EL__
#include <arm_neon.h>
#endif

enum { LANE_COUNT = 16 };

// A comparison sets every bit of each lane where it holds.
typedef uint8_t __attribute__((vector_size(LANE_COUNT))) lanes;
// At any address. On arm64, GCC 14 crashes on a parameter of this type.
typedef uint8_t __attribute__((vector_size(LANE_COUNT), aligned(1), may_alias)) stored_lanes;

static inline lanes lanes_load(const char *at) {
    return *(const stored_lanes *)at;
}

static inline void lanes_store(char *at, lanes bytes) {
    *(stored_lanes *)at = bytes;
}

static inline lanes lanes_within(lanes bytes, uint8_t first, uint8_t last) {
    return (lanes)((lanes)(bytes - first) <= (uint8_t)(last - first));
}

// One bit for each lane of a comparison, the first lane lowest.
static inline unsigned lanes_bits_portably(lanes compared) {
    unsigned bits = 0;
    for (unsigned i = 0; i < LANE_COUNT; i++)
        bits |= (compared[i] & 1U) << i;
    return bits;
}

static inline unsigned lanes_bits(lanes compared) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)compared);
#elif defined __AARCH64EL__
    uint8x16_t bits = compared & (lanes){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vaddv_u8(vget_low_u8(bits)) | (unsigned)vaddv_u8(vget_high_u8(bits)) << 8;
#else
    return lanes_bits_portably(compared);
#endif
}
