#include "checks/memory/kernel.h"

// clang-format off
const struct memory_kernel *const memory_kernels[] = {
#ifdef __x86_64__
    &memory_kernel_avx2,
    &memory_kernel_sse2,
#endif
#ifdef __aarch64__
    &memory_kernel_neon,
#endif
    &memory_kernel_portable,
    NULL,
};
// clang-format on

bool memory_kernel_is_usable(const struct memory_kernel *kernel)
{
    return kernel->is_present == NULL || kernel->is_present();
}

const struct memory_kernel *memory_kernel_choose(void)
{
    for (size_t i = 0; memory_kernels[i] != NULL; i++) {
        if (memory_kernel_is_usable(memory_kernels[i])) {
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
#elif defined(__aarch64__)
    __asm__ volatile("dc civac, %0; dsb sy" : : "r"(word) : "memory");
#endif
    return *(const volatile uint64_t *)word;
}
