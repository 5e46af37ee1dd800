/* The kinds of work, and the answers that any sound processor gives. */
#ifndef CHECKS_CPU_WORK_H
#define CHECKS_CPU_WORK_H

#include <stdint.h>

enum cpu_work {
    WORK_MATRIX,
    WORK_VECTOR,
    WORK_INTEGER,
    WORK_HASH,
    WORK_COUNT
};

#define CPU_PROBLEMS 16U

extern const char *const cpu_work_names[WORK_COUNT];
/* Part of the source, so no core under test had a say in them. */
extern const uint64_t cpu_answers[WORK_COUNT][CPU_PROBLEMS];

/* Multiplication, division, shifts, bit counts and unpredictable branches, within registers. */
uint64_t cpu_integer_work(unsigned problem);
/* A chain of SHA-256, SHA-512 and BLAKE2b. */
uint64_t cpu_hash_work(unsigned problem);

#endif
