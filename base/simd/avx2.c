// The loops for an x86-64 with AVX2, BMI and BMI2.
#include "base/simd/simd.h"

#ifdef __x86_64__
#define SIMD_AVX2
#include "base/simd/loops.h"

const simd_loops simd_avx2 = SIMD_LOOPS("avx2");
#endif
