/* The compiler turns these vectors into what the processor has, or into pairs of numbers. */
#include <float.h>

#define LANES 2
#define TILE_VECTORS 2
#define TILE_COLUMNS 4
#define KERNEL_TARGET
#include "checks/cpu/kernel_loops.h"

OPERATION reals multiply_add(reals a, double b, reals sum)
{
    return sum + a * b;
}

OPERATION reals square_root(reals value)
{
    return (reals){__builtin_sqrt(value[0]), __builtin_sqrt(value[1])};
}

OPERATION words multiply_halves(words value)
{
    return (value >> 32) * (value & UINT32_MAX);
}

/* The x87 keeps more bits than a double has, and so rounds twice. */
static bool is_usable(void)
{
    return FLT_EVAL_METHOD != 2;
}

const struct cpu_kernel cpu_kernel_portable = {
    .name = "portable",
    .is_usable = is_usable,
    .fused = false,
    KERNEL_LOOPS,
};
