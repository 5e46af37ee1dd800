#include "checks/memory/kernel.h"

#ifdef __aarch64__
#include <arm_neon.h>

typedef uint64_t vector __attribute__((vector_size(16), may_alias));
#define KERNEL_TARGET

static inline bool any_bit(vector value)
{
    return vmaxvq_u32((uint32x4_t)value) != 0;
}

#include "checks/memory/kernel_loops.h"

const struct memory_kernel memory_kernel_neon = {
    .name = "neon",
    .reread = memory_read_uncached,
    KERNEL_LOOPS,
};
#endif
