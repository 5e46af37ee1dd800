#include "checks/cpu/kernel.h"

#ifdef __x86_64__
#include <emmintrin.h>

#define LANES 2
#define TILE_VECTORS 4
#define TILE_COLUMNS 2
#define KERNEL_TARGET
#include "checks/cpu/kernel_loops.h"

OPERATION reals multiply_add(reals a, double b, reals sum)
{
    return sum + a * b;
}

OPERATION reals square_root(reals value)
{
    return _mm_sqrt_pd(value);
}

OPERATION words multiply_halves(words value)
{
    return (words)_mm_mul_epu32((__m128i)value, (__m128i)(value >> 32));
}

static bool is_usable(void)
{
    return true;
}

const struct cpu_kernel cpu_kernel_sse2 = {
    .name = "sse2",
    .is_usable = is_usable,
    .fused = false,
    KERNEL_LOOPS,
};
#endif
