#include "checks/cpu/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define LANES 8
#define TILE_VECTORS 3
#define TILE_COLUMNS 8
#define KERNEL_TARGET __attribute__((target("avx512f")))
#include "checks/cpu/kernel_loops.h"

OPERATION reals multiply_add(reals a, double b, reals sum)
{
    return _mm512_fmadd_pd(a, _mm512_set1_pd(b), sum);
}

OPERATION reals square_root(reals value)
{
    return _mm512_sqrt_pd(value);
}

OPERATION words multiply_halves(words value)
{
    return (words)_mm512_mul_epu32((__m512i)value, (__m512i)(value >> 32));
}

static bool is_usable(void)
{
    return __builtin_cpu_supports("avx512f");
}

const struct cpu_kernel cpu_kernel_avx512 = {
    .name = "avx512",
    .is_usable = is_usable,
    .fused = true,
    KERNEL_LOOPS,
};
#endif
