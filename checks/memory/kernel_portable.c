/* The compiler turns these vectors into SSE2, NEON or plain words. */
#include "checks/memory/kernel.h"

typedef uint64_t vector __attribute__((vector_size(16), may_alias));
#define KERNEL_TARGET

static inline vector load(const vector *from)
{
    return *(const volatile vector *)from;
}

static inline void store(vector *to, vector value)
{
    *(volatile vector *)to = value;
}

static inline bool any_bit(vector value)
{
    return (value[0] | value[1]) != 0;
}

#include "checks/memory/kernel_loops.h"

static bool is_usable(void)
{
    return true;
}

const struct memory_kernel memory_kernel_portable = {
    .name = "portable",
    .is_usable = is_usable,
    .reread = memory_read_uncached,
    KERNEL_LOOPS,
};
