/*
 * Runs every kernel that this processor has against the known answers. It prints a line for each:
 * its name, then "right", "WRONG" or "absent".
 */
#include <stdio.h>

#include "checks/cpu/matrix.h"
#include "checks/cpu/work.h"

static struct matrices matrices;

static bool is_right(const struct cpu_kernel *kernel)
{
    bool right = true;
    for (unsigned problem = 0; problem < CPU_PROBLEMS; problem++) {
        right &= kernel->mix(problem) == cpu_answers[WORK_VECTOR][problem];
        right &= cpu_integer_work(problem) == cpu_answers[WORK_INTEGER][problem];
        if (matrix_problem_for(kernel, problem) == problem) {
            matrix_pack(&matrices, kernel, problem);
            right &= matrix_multiply(&matrices, kernel) == cpu_answers[WORK_MATRIX][problem];
        }
    }
    return right;
}

int main(void)
{
    for (size_t i = 0; cpu_kernels[i] != NULL; i++) {
        const struct cpu_kernel *kernel = cpu_kernels[i];
        printf("%s %s\n", kernel->name,
               !kernel->is_usable() ? "absent"
               : is_right(kernel)   ? "right"
                                    : "WRONG");
    }
    printf("%s %s\n", "chosen", cpu_kernel_choose()->name);
    return 0;
}
