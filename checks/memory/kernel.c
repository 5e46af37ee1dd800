#include "checks/memory/kernel.h"

const struct memory_kernel *const memory_kernels[] = {
#ifdef __x86_64__
    &memory_kernel_avx2,
#endif
    &memory_kernel_portable,
    NULL,
};

const struct memory_kernel *memory_kernel_choose(void)
{
    for (size_t i = 0; memory_kernels[i] != NULL; i++) {
        if (memory_kernels[i]->is_usable()) {
            return memory_kernels[i];
        }
    }
    return &memory_kernel_portable;
}

uint64_t memory_read_uncached(const uint64_t *word)
{
#ifdef __x86_64__
    __builtin_ia32_clflush(word);
    __builtin_ia32_mfence();
#endif
    return *(const volatile uint64_t *)word;
}
