#include "checks/memory/kernel.h"

#ifdef __x86_64__
#include <emmintrin.h>

typedef uint64_t vector __attribute__((vector_size(16), may_alias));
#define KERNEL_TARGET

static inline bool any_bit(vector value)
{
    return _mm_movemask_epi8(_mm_cmpeq_epi8((__m128i)value, _mm_setzero_si128())) != 0xffff;
}

#include "checks/memory/kernel_loops.h"

const struct memory_kernel memory_kernel_sse2 = {
    .name = "sse2",
    .reread = memory_read_uncached,
    KERNEL_LOOPS,
};
#endif
