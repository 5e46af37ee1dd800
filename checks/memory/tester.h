/* One thread's work: it claims a region, runs the algorithms over it, and verifies it at the end.
 */
#ifndef CHECKS_MEMORY_TESTER_H
#define CHECKS_MEMORY_TESTER_H

#include "checks/memory/algorithm.h"
#include "checks/memory/findings.h"

/* What all testers of a step are to do. */
struct memory_job {
    struct step *step;
    const struct memory_kernel *kernel;
    void *memory; /* zeroed, and aligned to a block */
    size_t bytes; /* whole blocks */
    size_t threads;
    unsigned algorithms;
    double fade_seconds;
    /* Tests less rather than take over half of the time to get it, or leave under `room_bytes`. */
    bool may_shrink;
    uint64_t room_bytes;
};

struct tester {
    struct region region;
    const struct memory_job *job;
    struct memory_log *log;
    unsigned cpu;
    uint64_t seed;
    double time_to_spare; /* work ends when the step has no more than this left */

    /* Shared with the thread that watches. */
    _Atomic bool called_off;
    _Atomic(const char *) phase;
    _Atomic unsigned completed; /* the algorithms that ran to their end at least once */
    _Atomic uint64_t passes;
    _Atomic uint64_t rest_ticks;
};

/* Gives the tester share number `index` of the job's memory. */
void tester_open(struct tester *tester, const struct memory_job *job, struct memory_log *log,
                 size_t index, unsigned cpu);
/* Both pin the calling thread. */
void tester_claim(struct tester *tester);
void tester_test(struct tester *tester);

#endif
