/* The inner loops, the only code that sweeps the memory under test. See kernel_loops.h. */
#ifndef CHECKS_MEMORY_KERNEL_H
#define CHECKS_MEMORY_KERNEL_H

#include "checks/memory/pattern.h"

/* Neighbouring lines, and what they should hold. */
struct span {
    struct line *lines;
    size_t count;
    struct contents expected;
    /* Gets what the failed read itself gave, while the line is still untouched. */
    void (*mismatch)(const struct span *span, size_t line, const struct line *observed);
    void *context;
};

/* Each reads every line once, and compares it before anything overwrites it. */
struct memory_kernel {
    const char *name;
    bool (*is_present)(void); /* NULL if every CPU of the architecture has these instructions */
    void (*verify)(const struct span *span);
    void (*replace_up)(const struct span *span, struct contents next);
    void (*replace_down)(const struct span *span, struct contents next);
    /* Of equal length. A wrong line is put right on its way, so that it is reported once. */
    void (*exchange)(const struct span *one, const struct span *other);
    /* One word, from RAM where the CPU lets a program bypass its caches. */
    uint64_t (*reread)(const uint64_t *word);
};

/* The fastest first; ends with NULL. All of them store the same bytes. */
extern const struct memory_kernel *const memory_kernels[];

bool memory_kernel_is_usable(const struct memory_kernel *kernel);
/* The fastest that this CPU can run. */
const struct memory_kernel *memory_kernel_choose(void);

/* For the files that define a kernel. */
extern const struct memory_kernel memory_kernel_avx2, memory_kernel_sse2, memory_kernel_neon,
    memory_kernel_portable;
uint64_t memory_read_uncached(const uint64_t *word);

#endif
