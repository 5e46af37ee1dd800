#include "checks/cpu/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define LANES 4
#define TILE_VECTORS 2
#define TILE_COLUMNS 6
#define KERNEL_TARGET __attribute__((target("avx2,fma")))
#include "checks/cpu/kernel_loops.h"

OPERATION reals multiply_add(reals a, double b, reals sum)
{
    return _mm256_fmadd_pd(a, _mm256_set1_pd(b), sum);
}

OPERATION reals square_root(reals value)
{
    return _mm256_sqrt_pd(value);
}

OPERATION words multiply_halves(words value)
{
    return (words)_mm256_mul_epu32((__m256i)value, (__m256i)(value >> 32));
}

static bool is_usable(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

const struct cpu_kernel cpu_kernel_avx2 = {
    .name = "avx2",
    .is_usable = is_usable,
    .fused = true,
    KERNEL_LOOPS,
};
#endif
