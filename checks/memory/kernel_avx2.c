#include "checks/memory/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef uint64_t vector __attribute__((vector_size(32), may_alias));
#define KERNEL_TARGET __attribute__((target("avx2")))

KERNEL_TARGET static inline bool any_bit(vector value)
{
    return !_mm256_testz_si256((__m256i)value, (__m256i)value);
}

#include "checks/memory/kernel_loops.h"

static bool is_present(void)
{
    return __builtin_cpu_supports("avx2");
}

const struct memory_kernel memory_kernel_avx2 = {
    .name = "avx2",
    .is_present = is_present,
    .reread = memory_read_uncached,
    KERNEL_LOOPS,
};
#endif
