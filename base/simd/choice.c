// The loops that any processor of this kind can run, and the choice of a faster version.
#include "base/simd/loops.h"

const simd_loops simd_baseline = SIMD_LOOPS("baseline");
const simd_loops *simd = &simd_baseline;

#ifdef __x86_64__
// It asks the processor itself, which also tells whether the kernel saves the wide registers. That needs no
// system call.
__attribute__((constructor)) static void choose(void) {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
        simd = &simd_avx2;
}
#endif
