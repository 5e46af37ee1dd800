#include "checks/cpu/kernel.h"

// clang-format off
const struct cpu_kernel *const cpu_kernels[] = {
#ifdef __x86_64__
    &cpu_kernel_avx512,
    &cpu_kernel_avx2,
    &cpu_kernel_sse2,
#endif
#ifdef __aarch64__
    &cpu_kernel_neon,
#endif
    &cpu_kernel_portable,
    NULL,
};
// clang-format on

const struct cpu_kernel *cpu_kernel_choose(void)
{
    for (size_t i = 0; cpu_kernels[i] != NULL; i++) {
        if (cpu_kernels[i]->is_usable()) {
            return cpu_kernels[i];
        }
    }
    return NULL;
}
