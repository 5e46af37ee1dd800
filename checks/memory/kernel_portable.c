#include "checks/memory/kernel.h"

typedef uint64_t vector;
#define KERNEL_TARGET

static inline bool any_bit(vector value)
{
    return value != 0;
}

#include "checks/memory/kernel_loops.h"

const struct memory_kernel memory_kernel_portable = {
    .name = "portable",
    .reread = memory_read_uncached,
    KERNEL_LOOPS,
};
