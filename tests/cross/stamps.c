/* Prints a line for each stamp kernel: its name, then "right", "WRONG" or "absent". */
#include <stdio.h>

#include "tests/unit/support/stamp_answer.h"

int main(void)
{
    for (const struct stamp_kernel *const *kernel = stamp_kernels; *kernel != NULL; kernel++) {
        const char *outcome = "absent";
        if ((*kernel)->is_usable()) {
            outcome = stamp_kernel_is_right(*kernel) ? "right" : "WRONG";
        }
        printf("%s %s\n", (*kernel)->name, outcome);
    }
    printf("chosen %s\n", stamp_kernel_choose()->name);
    return 0;
}
