#include "checks/cpu/kernel.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define LANES 2
#define TILE_VECTORS 3
#define TILE_COLUMNS 6
#define KERNEL_TARGET
#include "checks/cpu/kernel_loops.h"

OPERATION reals multiply_add(reals a, double b, reals sum)
{
    return vfmaq_n_f64(sum, a, b);
}

OPERATION reals square_root(reals value)
{
    return vsqrtq_f64(value);
}

OPERATION words multiply_halves(words value)
{
    return vmull_u32(vmovn_u64(value), vshrn_n_u64(value, 32));
}

static bool is_usable(void)
{
    return true;
}

const struct cpu_kernel cpu_kernel_neon = {
    .name = "neon",
    .is_usable = is_usable,
    .fused = true,
    KERNEL_LOOPS,
};
#endif
