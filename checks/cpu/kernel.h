/*
 * The vector loops, once for each instruction set; kernel_loops.h is their source. They, matrix.c,
 * integer.c and answers.c use no library, so that tests/cross can run them on other processors.
 */
#ifndef CHECKS_CPU_KERNEL_H
#define CHECKS_CPU_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* C = A * B, where A is ORDER by DEPTH. Every kernel's tile divides ORDER and MATRIX_BLOCK. */
#define MATRIX_ORDER 192U
#define MATRIX_DEPTH 256U
/* The rows of A that are worked on together: they fit a second-level cache of 256 KiB. */
#define MATRIX_BLOCK 96U

struct cpu_kernel {
    const char *name;
    bool (*is_usable)(void);
    bool fused; /* rounds once in a multiply-add */
    size_t rows, columns;
    /*
     * Multiplies a packed panel of A by one of B, into the tile that begins at c[first]. Returns
     * the tile's share of the digest, taken from the registers, so that RAM has no part in it.
     */
    uint64_t (*tile)(const double *a, const double *b, double *c, size_t first);
    /* A digest of products, quotients, roots and integer operations, all within registers. */
    uint64_t (*mix)(uint64_t seed);
};

/* The fastest first; ends with NULL. All of them give the same answers. */
extern const struct cpu_kernel *const cpu_kernels[];

/* The fastest that this CPU can run. NULL if this build does not round as IEEE 754 doubles do. */
const struct cpu_kernel *cpu_kernel_choose(void);

extern const struct cpu_kernel cpu_kernel_avx512;
extern const struct cpu_kernel cpu_kernel_avx2;
extern const struct cpu_kernel cpu_kernel_sse2;
extern const struct cpu_kernel cpu_kernel_neon;
extern const struct cpu_kernel cpu_kernel_portable;

#endif
